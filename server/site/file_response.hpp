#pragma once

#include <memory>

#include "server/http/request.hpp"
#include "server/http/response.hpp"
#include "server/storage/store.hpp"

namespace loopserve::site {

/// The file, part of it, or a word on the request's conditions.
http::response file_response(const http::request& asked, std::shared_ptr<const storage::entry> file,
                             storage::store& files, waker& wake);

}  // namespace loopserve::site
