#pragma once

#include <map>
#include <string>
#include <string_view>

namespace loopserve::site {

/// Password hashes by user name. Never empty.
using password_table = std::map<std::string, std::string, std::less<>>;

/// Reads an htpasswd file. Blocks. Throws startup_error, which names the line and the mend.
password_table read_password_file(const std::string& path);

/// Whether the value of an Authorization header names a user and that user's password. Takes long,
/// and about as long for an unknown user.
bool verify_credentials(const password_table& table, std::string_view authorization);

}  // namespace loopserve::site
