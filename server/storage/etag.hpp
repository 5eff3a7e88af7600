#pragma once

#include <string>
#include <string_view>

#include "server/storage/mounts.hpp"
#include "server/storage/open_file.hpp"

namespace loopserve::storage {

std::string content_etag(std::string_view bytes);

/// Leaves out the device, and inode numbers that a client makes up, since those differ between
/// replicas. The ctime is what nobody can set back.
std::string etag_of_large(const open_file& file, const mount& found_on);

}  // namespace loopserve::storage
