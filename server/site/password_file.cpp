#include "server/site/password_file.hpp"

#include <crypt.h>

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/format.h>

#include <loopserve/offload.hpp>

#include "server/base/errors.hpp"
#include "server/http/credentials.hpp"
#include "server/http/text.hpp"

namespace loopserve::site {
namespace {

constexpr std::size_t largest_password_file = std::size_t{16} << 20U;

/// libcrypt checks only the salt, so a hash cut in pasting would lock its user out in silence.
bool is_whole(std::string_view hash) {
  struct scheme {
    std::string_view prefix;
    std::size_t last_field_size;
  };
  constexpr auto schemes = std::to_array<scheme>(
      {{"$1$", 22}, {"$2", 53}, {"$5$", 43}, {"$6$", 86}, {"$7$", 43}, {"$y$", 43}, {"$gy$", 43}});
  for (const auto& [prefix, last_field_size] : schemes) {
    if (hash.starts_with(prefix)) return hash.size() - hash.rfind('$') - 1 == last_field_size;
  }
  return !hash.starts_with('$') || std::ranges::count(hash, '$') >= 3;
}

/// What is wrong with a hash; empty if nothing is.
std::string_view fault_of(const std::string& hash) {
  if (hash.starts_with("$apr1$")) return "Apache's MD5 hash is not supported";
  if (hash.starts_with('{')) return "SHA-1 and other {SCHEME} hashes are not supported";
  constexpr std::size_t des_size = 13;
  const int verdict = ::crypt_checksalt(hash.c_str());
  if (verdict == CRYPT_SALT_INVALID || verdict == CRYPT_SALT_METHOD_DISABLED ||
      (!hash.starts_with('$') && hash.size() != des_size)) {
    return "the password is not a bcrypt or crypt hash";
  }
  return is_whole(hash) ? "" : "the hash is incomplete, or has something after it";
}

std::string read_text(const std::string& path) {
  try {
    return detail::read_whole_file(path, largest_password_file);
  } catch (const std::system_error& failure) {
    throw startup_error{fmt::format("cannot read the password file {}: {}; check --htpasswd", path,
                                    failure.code().message())};
  }
}

}  // namespace

password_table read_password_file(const std::string& path) {
  const std::string text = read_text(path);
  std::string_view rest = text;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);

  password_table table;
  for (int number = 1; !rest.empty(); ++number) {
    const auto refuse = [&](std::string_view fault, std::string_view mend) {
      return startup_error{fmt::format("{}:{}: {}; {}", path, number, fault, mend)};
    };
    constexpr std::string_view remake = "make the line with: htpasswd -nB USER";
    std::string_view line = http::take_until(rest, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = http::trim(line);
    if (line.find_first_of({"\0\r", 2}) != std::string_view::npos) {
      throw refuse("this is not plain text with one user a line",
                   "save it as UTF-8, with LF or CRLF");
    }
    if (line.empty() || line.starts_with('#')) continue;

    const std::string user{http::trim(http::take_until(line, ':'))};
    const std::string hash{http::trim(http::take_until(line, ':'))};
    if (user.empty() || hash.empty()) throw refuse("the line is not USER:HASH", remake);
    if (const std::string_view fault = fault_of(hash); !fault.empty()) throw refuse(fault, remake);
    if (!table.emplace(user, hash).second && table[user] != hash) {
      throw refuse("the user already has another password", "remove one of the two lines");
    }
  }
  if (table.empty()) {
    throw startup_error{
        fmt::format("{} has no users; add one with: htpasswd -B {} USER", path, path)};
  }
  return table;
}

bool verify_credentials(const password_table& table, std::string_view authorization) {
  const auto given = http::parse_basic(authorization);
  if (!given) return false;

  const auto user = table.find(given->user);
  const std::string& hash = (user != table.end() ? user : table.begin())->second;
  const auto scratch = std::make_unique<crypt_data>();
  const char* computed =
      ::crypt_rn(given->password.c_str(), hash.c_str(), scratch.get(), sizeof *scratch);
  return computed != nullptr && http::same_secret(computed, hash) && user != table.end();
}

}  // namespace loopserve::site
