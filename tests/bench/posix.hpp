#pragma once

#include <netinet/in.h>

#include <cerrno>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <system_error>

namespace bench {

inline int checked(int result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), call};
  return result;
}

inline sockaddr_in loopback(const char* port) {
  return {AF_INET, htons(static_cast<std::uint16_t>(std::stoul(port))), {htonl(INADDR_LOOPBACK)}};
}

inline std::string read_file(const char* path) {
  std::ifstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit);
  return {std::istreambuf_iterator<char>{file}, {}};
}

}  // namespace bench
