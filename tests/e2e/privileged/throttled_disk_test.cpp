#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <future>

#include "tests/e2e/privileged/volume_test.hpp"

namespace loopserve::testing {
namespace {

/// A copy of a folder on a loop device, none of whose pages are cached. The kernel frees the
/// device when it is unmounted.
class loop_disk {
 public:
  loop_disk(const temp_dir& content, std::filesystem::path mount_point)
      : mount_point_(std::move(mount_point)) {
    const std::string image = scratch_.write("image", "");
    std::filesystem::create_directories(mount_point_);
    run_tool({"mkfs.ext4", "-q", "-b", "4096", "-d", content.path(), image, "32M"});
    run_tool({"mount", "-o", "loop,ro", image, mount_point_});
  }
  ~loop_disk() { ::umount2(mount_point_.c_str(), MNT_DETACH); }
  loop_disk(const loop_disk&) = delete;
  loop_disk& operator=(const loop_disk&) = delete;

  std::string device_number() const {
    struct stat facts{};
    checked(::stat(mount_point_.c_str(), &facts), "stat");
    return std::to_string(major(facts.st_dev)) + ':' + std::to_string(minor(facts.st_dev));
  }

 private:
  temp_dir scratch_;
  std::filesystem::path mount_point_;
};

/// A cgroup, of version 1 or 2, that limits reads from one device.
class read_throttle {
 public:
  read_throttle()
      : version_1_(std::filesystem::exists("/sys/fs/cgroup/blkio")),
        group_(std::filesystem::path(version_1_ ? "/sys/fs/cgroup/blkio" : "/sys/fs/cgroup") /
               ("loopserve-test-" + std::to_string(::getpid()))) {
    std::filesystem::create_directory(group_);
  }
  /// Succeeds only after the process has ended.
  ~read_throttle() { ::rmdir(group_.c_str()); }
  read_throttle(const read_throttle&) = delete;
  read_throttle& operator=(const read_throttle&) = delete;

  void apply(pid_t process, const std::string& device, std::size_t bytes_per_second) const {
    write_file(group_ / (version_1_ ? "blkio.throttle.read_bps_device" : "io.max"),
               device + (version_1_ ? " " : " rbps=") + std::to_string(bytes_per_second));
    write_file(group_ / "cgroup.procs", std::to_string(process));
  }

 private:
  bool version_1_;
  std::filesystem::path group_;
};

class throttled_disk : public volume_test {
 protected:
  void serve_throttled(const temp_dir& content, std::size_t bytes_per_second) {
    const loop_disk& disk = disk_.emplace(content, root() / "disk");
    start();
    throttle_.apply(server().pid(), disk.device_number(), bytes_per_second);
  }

 private:
  std::optional<loop_disk> disk_;
  read_throttle throttle_;
};

TEST_F(throttled_disk, delays_its_own_cold_pages_and_nothing_else) {
  const std::string large = random_bytes(3 * mib);
  const temp_dir content;
  set_mtime(content.write("large", large), long_ago);
  content.write("hot", "hot");
  serve_throttled(content, mib);
  get_cached("/disk/hot");

  const scrape before = server().metrics();
  const stopwatch downloading;
  auto download = std::async(std::launch::async, [this] { return get("/disk/large"); });
  std::vector<double> hot_seconds;
  while (download.wait_for(10ms) != std::future_status::ready) {
    const stopwatch waited;
    EXPECT_TRUE(delivers(get("/disk/hot"), "hot"));
    hot_seconds.push_back(waited.seconds());
  }
  EXPECT_TRUE(delivers(download.get(), large));
  ASSERT_GT(downloading.seconds(), 2.0) << "the throttle had no effect";

  std::ranges::sort(hot_seconds);
  EXPECT_LT(hot_seconds.at(hot_seconds.size() / 2), 0.05);
  const scrape counted = server().metrics().since(before);
  EXPECT_GT(counted.value("pool_job_duration_seconds_sum", on_mount("disk")), 1.5);
  EXPECT_GT(counted.value("loop_phase_duration_seconds_sum", {{"phase", "idle"}}),
            0.7 * counted.value("loop_phase_duration_seconds_sum"));
}

}  // namespace
}  // namespace loopserve::testing
