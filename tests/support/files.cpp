#include "tests/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

namespace loopserve::testing {

descriptor open_file(const std::filesystem::path& file, int flags) {
  return descriptor(checked(::open(file.c_str(), flags | O_CLOEXEC, 0644), file.c_str()));
}

void write_all(const descriptor& output, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = checked(::write(output.get(), bytes.data(), bytes.size()), "write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string read_file(const std::filesystem::path& file) {
  const descriptor input = open_file(file, O_RDONLY);
  std::string content;
  std::array<char, 16 * kib> block{};
  while (const ssize_t count = checked(::read(input.get(), block.data(), block.size()), "read")) {
    content.append(block.data(), static_cast<std::size_t>(count));
  }
  return content;
}

void write_file(const std::filesystem::path& file, std::string_view content) {
  write_all(open_file(file, O_WRONLY | O_CREAT | O_TRUNC), content);
}

void write_at(const std::filesystem::path& file, std::uint64_t offset, std::string_view content) {
  const descriptor output = open_file(file, O_WRONLY | O_CREAT);
  checked(::lseek(output.get(), static_cast<off_t>(offset), SEEK_SET), "lseek");
  write_all(output, content);
}

void set_mtime(const std::filesystem::path& file, std::time_t seconds) {
  const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = seconds}}};
  checked(::utimensat(AT_FDCWD, file.c_str(), times.data(), 0), file.c_str());
}

std::string random_bytes(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size, '\0');
  for (std::size_t offset = 0; offset < size; offset += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[offset], &word, std::min(sizeof word, size - offset));
  }
  return bytes;
}

}  // namespace loopserve::testing
