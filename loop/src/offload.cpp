#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <loopserve/offload.hpp>

#include "system.hpp"

namespace loopserve::detail {

std::string read_whole_file(const std::string& path, std::size_t max_size) {
  const auto failure = [&](int error) {
    return std::system_error{error, std::generic_category(), path};
  };
  if (path.find('\0') != std::string::npos) throw failure(EINVAL);
  const unique_fd file = open_to_read(path);
  struct stat facts{};
  if (!file || ::fstat(file.get(), &facts) != 0) throw failure(errno);
  const auto expected = static_cast<std::size_t>(facts.st_size);
  if (S_ISREG(facts.st_mode) && expected > max_size) throw failure(EFBIG);

  // The size is only a hint: a file can grow, and those in /proc claim to be empty.
  constexpr std::size_t least_growth = 4096;
  std::string contents(expected + 1, '\0');
  std::size_t size = 0;
  while (true) {
    if (size == contents.size()) {
      contents.resize(size + 1 + std::min(std::max(size, least_growth), max_size - size));
    }
    const ssize_t got = ::read(file.get(), &contents[size], contents.size() - size);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw failure(errno);
    if (got == 0) break;
    size += static_cast<std::size_t>(got);
    if (size > max_size) throw failure(EFBIG);
  }
  contents.resize(size);
  return contents;
}

std::error_code to_error_code(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::system_error& error) {
    return error.code();
  } catch (const std::bad_alloc&) {
    return std::make_error_code(std::errc::not_enough_memory);
  }
  return {};
}

}  // namespace loopserve::detail
