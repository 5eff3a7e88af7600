#include "server/storage/open_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <xxhash.h>

namespace loopserve::storage {
namespace {

class close_job final : public job {
 public:
  close_job(unique_fd file, std::string path, share descriptor)
      : file_{std::move(file)}, path_{std::move(path)}, descriptor_{std::move(descriptor)} {}

  void work() override { file_.reset(); }
  void done() override {}
  std::string_view subject() const override { return path_; }

 private:
  unique_fd file_;
  std::string path_;
  share descriptor_;
};

}  // namespace

void file_closer::close(unique_fd file, queue_id queue, const std::string& path, share descriptor) {
  if (!file || std::this_thread::get_id() != loop_thread_ || pool_ == nullptr) return;
  pool_->submit(queue, "close",
                std::make_shared<close_job>(std::move(file), path, std::move(descriptor)),
                {.referenced = false, .bounded = false});
}

std::uint64_t sample_blocks(int fd, std::uint64_t size) {
  constexpr std::size_t block = 4096;
  constexpr std::uint64_t count = 6;
  const std::uint64_t last = size == 0 ? 0 : (size - 1) / block;
  const auto offset = [last](std::uint64_t index) { return last * index / (count - 1) * block; };

  // Announced together, they cost slow storage one round trip.
  for (std::uint64_t index = 0; index < count; ++index) {
    ::posix_fadvise(fd, static_cast<off_t>(offset(index)), block, POSIX_FADV_WILLNEED);
  }
  std::uint64_t hash = 0;
  std::array<char, block> bytes;
  for (std::uint64_t index = 0; index < count; ++index) {
    std::size_t length = std::min<std::uint64_t>(block, size - offset(index));
    if (const int error = read_at(fd, offset(index), bytes.data(), length)) throw os_error{error};
    hash = XXH3_64bits_withSeed(bytes.data(), length, hash);
  }
  return hash;
}

bool open_file::is_intact(file_status& last_seen) const {
  file_status now = status_of(fd);
  if (now == last_seen && !unsettled) return true;

  const auto rewritten = [&] {
    return now.size < last_seen.size ||
           (now.size == last_seen.size && now.modified != last_seen.modified);
  };
  // An append sets the time before the size, so one caught halfway looks like a rewrite.
  for (int looks = 0; looks < 4 && now.size == last_seen.size && rewritten(); ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    now = status_of(fd);
  }
  // What is left is a log that grew, a rename over the file or a chmod, all harmless; or a larger
  // file copied over it, or one of the same size and time. Only the bytes can tell.
  if (rewritten() || sample_blocks(fd.get(), opened.size) != samples) {
    spoiled = true;
    return false;
  }
  last_seen = now;
  return true;
}

}  // namespace loopserve::storage
