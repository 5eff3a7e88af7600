#include "server/http/response.hpp"

#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

namespace loopserve::http {

std::string_view reason_phrase(unsigned status) {
  return boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
}

response make_response(unsigned status, std::string_view media_type, std::string body,
                       std::vector<header> more) {
  more.push_back({"Cache-Control", "no-store"});
  more.push_back({"X-Content-Type-Options", "nosniff"});
  auto text = std::make_shared<const std::string>(std::move(body));
  return {.status = status,
          .headers = std::make_shared<header_list>(header_list{
              .general = std::move(more), .content = {{"Content-Type", std::string{media_type}}}}),
          .bytes = {text, *text}};
}

response make_error(unsigned status, std::string_view explanation, std::vector<header> more) {
  return make_response(status, "text/plain; charset=utf-8",
                       fmt::format("{} {}: {}\n", status, reason_phrase(status), explanation),
                       std::move(more));
}

response make_unavailable(std::string_view why, limit reached) {
  response made = make_error(503, why, {{"Retry-After", "2"}});
  made.reached = reached;
  return made;
}

}  // namespace loopserve::http
