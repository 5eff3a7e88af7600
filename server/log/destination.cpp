#include "server/log/destination.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <climits>

namespace loopserve::log {
namespace {

std::size_t count_lines(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos;
       at = text.find('\n', at + 1)) {
    ++count;
  }
  return count;
}

bool is_regular_file(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

destination::destination(int fd) : fd_{fd}, is_file_{is_regular_file(fd)} {}

void destination::write(std::string_view lines, std::size_t count) {
  owed_.erase(0, put(owed_));
  if (!owed_.empty()) return give_up(lines, 0);
  while (!lines.empty()) {
    const std::string_view piece = next_piece(lines);
    if (const std::size_t sent = put(piece); sent != piece.size()) return give_up(lines, sent);
    const std::size_t done = piece.size() == lines.size() ? count : count_lines(piece);
    written_ += done;
    count -= done;
    lines.remove_prefix(piece.size());
  }
}

std::size_t destination::put(std::string_view bytes) const {
  std::size_t sent = 0;
  while (sent != bytes.size()) {
    const ssize_t taken = ::write(fd_, &bytes[sent], bytes.size() - sent);
    if (taken >= 0) {
      sent += static_cast<std::size_t>(taken);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd_, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      break;
    }
  }
  return sent;
}

// A pipe takes up to PIPE_BUF bytes all at once or not at all, so neither another writer nor an
// exit in mid-write can split a line.
std::string_view destination::next_piece(std::string_view lines) const {
  if (is_file_ || lines.size() <= PIPE_BUF) return lines;
  const std::size_t end = lines.rfind('\n', PIPE_BUF - 1);
  return lines.substr(0, (end != std::string_view::npos ? end : lines.find('\n')) + 1);
}

void destination::give_up(std::string_view lines, std::size_t sent) {
  std::size_t kept = lines.substr(0, sent).rfind('\n') + 1;  // npos + 1 is 0
  if (kept != sent && !take_back(sent - kept)) {
    kept = lines.find('\n', sent) + 1;
    owed_ = lines.substr(sent, kept - sent);
  }
  written_ += count_lines(lines.substr(0, kept));
  lost_ += count_lines(lines.substr(kept));
}

// Unless someone else has added to the file since.
bool destination::take_back(std::size_t bytes) const {
  struct stat status{};
  if (!is_file_ || ::fstat(fd_, &status) != 0) return false;
  const off_t line_start = status.st_size - static_cast<off_t>(bytes);
  return ::lseek(fd_, 0, SEEK_CUR) == status.st_size && ::ftruncate(fd_, line_start) == 0 &&
         ::lseek(fd_, line_start, SEEK_SET) == line_start;
}

}  // namespace loopserve::log
