#include <loopserve/throttling.hpp>

#include "tests/support/temp_dir.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

struct throttling : ::testing::Test {
  void mount(const std::string& root, const std::string& type_and_options) {
    folder.write("self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 " + root + ' ' +
                                       (folder / "cg").string() + " rw shared:4 - " +
                                       type_and_options + '\n');
  }

  temp_dir folder;
  throttling_reader reader{folder / "self"};
};

TEST_F(throttling, adds_up_the_version_2_groups_that_have_a_quota) {
  mount("/", "cgroup2 cgroup2 rw");
  folder.write("self/cgroup", "0::/pod/app\n");
  folder.write("cg/pod/cpu.max", "50000 100000\n");
  folder.write("cg/pod/cpu.stat",
               "usage_usec 9\nnr_periods 10\nnr_throttled 4\nthrottled_usec 7000\n");
  folder.write("cg/pod/app/cpu.max", "max 100000\n");
  const cpu_throttling figures = reader.read();
  EXPECT_EQ(figures.periods, 10);
  EXPECT_EQ(figures.throttled_periods, 4);
  EXPECT_EQ(figures.throttled, 7ms);
  EXPECT_EQ(figures.quota, 0.5);

  folder.write("self/cgroup", "0::/elsewhere\n");
  EXPECT_EQ(reader.read().quota, std::nullopt);
}

TEST_F(throttling, finds_a_version_1_group_mounted_inside_a_container) {
  mount("/docker/abc", "cgroup cgroup rw,cpu,cpuacct");
  folder.write("self/cgroup", "4:cpuset:/other\n3:cpu,cpuacct:/docker/abc\n0::/\n");
  folder.write("cg/cpu.cfs_quota_us", "200000\n");
  folder.write("cg/cpu.cfs_period_us", "100000\n");
  folder.write("cg/cpu.stat", "nr_periods 3\nnr_throttled 1\nthrottled_time 5000000\n");
  EXPECT_EQ(reader.read().throttled, 5ms);
  EXPECT_EQ(reader.read().quota, 2);
}

TEST_F(throttling, is_zero_without_cgroups) { EXPECT_EQ(reader.read().throttled, 0ms); }

}  // namespace
}  // namespace loopserve::testing
