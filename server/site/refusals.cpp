#include "server/site/refusals.hpp"

#include "server/site/cors.hpp"

namespace loopserve::site {

http::response refuse_method(http::method method) {
  if (method == http::method::unknown) return http::make_error(501, "the method is not known");
  return http::make_error(405, "files can only be read", {{"Allow", std::string{allowed_methods}}});
}

http::response refuse_unreadable() { return http::make_error(403, "the server may not read this"); }

http::response ask_for_password() {
  return http::make_error(401, "a user name and password are needed",
                          {{"WWW-Authenticate", R"(Basic realm="loopserve", charset="UTF-8")"}});
}

http::response explain_failure(storage::failure failure) {
  switch (failure) {
    case storage::failure::timeout:
      return http::make_unavailable("storage did not answer in time");
    case storage::failure::queue_full:
      return http::make_unavailable("too many requests are waiting for storage");
    case storage::failure::overloaded:
      return http::make_unavailable("storage is overloaded");
    case storage::failure::no_memory:
      return http::make_unavailable("the memory for work on storage is all in use");
    case storage::failure::no_descriptors:
      return http::make_unavailable("too many files are open");
    case storage::failure::out_of_resources:
      return http::make_unavailable("the server is out of descriptors or memory");
    case storage::failure::no_root:
      return http::make_unavailable("the served directory is missing");
    case storage::failure::too_large:
      return http::make_error(403, "the folder has too many entries to list");
    default:
      return http::make_error(500, "storage reported an error");
  }
}

}  // namespace loopserve::site
