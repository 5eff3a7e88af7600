#include "server/log/escape.hpp"

#include <loopserve/text.hpp>

namespace loopserve::log {

std::string one_line(std::string_view text) {
  std::string line;
  append_escaped(line, to_valid_utf8(text),
                 [](unsigned char byte) { return byte < ' ' || byte == 0x7f; });
  return line;
}

}  // namespace loopserve::log
