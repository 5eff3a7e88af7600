#include "server/admin/token_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <string_view>

#include <fmt/core.h>

#include "server/base/errors.hpp"

namespace loopserve::admin {
namespace {

constexpr std::size_t longest_token_file = 4096;

[[noreturn]] void reject_token(const std::filesystem::path& file, std::string_view problem) {
  throw startup_error{
      fmt::format("--admin-token-file {}: {}; make one with: openssl rand -hex 16 > FILE",
                  file.string(), problem)};
}

/// Windows PowerShell's `>` writes UTF-16. A token is ASCII, so every other byte is zero.
std::string without_encoding(std::string text) {
  if (text.starts_with("\xEF\xBB\xBF")) return text.substr(3);
  if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return text;
  std::erase(text, '\0');
  return text.substr(2);
}

}  // namespace

std::string read_token(const std::filesystem::path& file) {
  if (file.empty()) return {};
  std::array<char, longest_token_file> bytes{};
  std::ifstream input{file, std::ios::binary};
  input.read(bytes.data(), bytes.size());
  if (!input.is_open() || input.bad()) {
    throw startup_error{
        fmt::format("--admin-token-file {}: {}; name a file that this user can read", file.string(),
                    describe_errno(errno))};
  }
  if (!input.eof()) reject_token(file, "too long to be a token");

  constexpr std::string_view space = " \t\r\n";
  std::string token = without_encoding({bytes.data(), static_cast<std::size_t>(input.gcount())});
  token.erase(token.find_last_not_of(space) + 1);
  token.erase(0, token.find_first_not_of(space));
  if (token.empty()) reject_token(file, "the file is empty");
  if (!std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; })) {
    reject_token(file, "a token is one line of printable ASCII");
  }
  return token;
}

}  // namespace loopserve::admin
