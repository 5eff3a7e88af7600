#pragma once

#include <string_view>

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/storage/failure.hpp"

namespace loopserve::site {

http::response refuse_method(http::method method);
http::response refuse_unreadable();
http::response ask_for_password();
http::response explain_failure(storage::failure failure);

}  // namespace loopserve::site
