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

TEST_F(throttling, takes_minus_one_for_no_quota) {
  mount("/", "cgroup cgroup rw,cpu");
  folder.write("self/cgroup", "1:name=systemd:/init.scope\n2:cpu:/\n");
  folder.write("cg/cpu.cfs_quota_us", "-1\n");
  folder.write("cg/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(reader.read().quota, std::nullopt);
}

TEST_F(throttling, reads_the_escapes_of_mountinfo) {
  // systemd writes a dash in a name as \x2d, and mountinfo escapes that backslash.
  folder.write("self/mountinfo", R"(30 22 0:26 /machine-my\134x2dapp.scope )" +
                                     (folder / R"(c\040g)").string() + " rw - cgroup2 none rw\n");
  folder.write("self/cgroup", "0::/machine-my\\x2dapp.scope/a b:c\n");
  folder.write("c g/a b:c/cpu.max", "25000 100000\n");
  EXPECT_EQ(reader.read().quota, 0.25);
}

TEST_F(throttling, looks_again_if_mountinfo_could_not_be_opened) {
  folder.write("self/cgroup", "0::/\n");
  folder.write("cg/cpu.max", "50000 100000\n");
  EXPECT_EQ(reader.read().quota, std::nullopt);
  mount("/", "cgroup2 cgroup2 rw");
  EXPECT_EQ(reader.read().quota, 0.5);
}

TEST_F(throttling, invents_nothing_from_a_file_that_is_cut_off) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"self/mountinfo", "30 22 0:26 / " + (folder / "cg").string() +
                             " rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n"},
      {"self/cgroup", "0::/app\n"},
      {"cg/app/cpu.max", "50000 100000\n"},
      {"cg/app/cpu.stat",
       "usage_usec 5000000000\ncore_sched.force_idle_usec 0\nnr_periods 120\nnr_throttled 45\n"
       "throttled_usec 7000\nnr_bursts 800\nburst_usec 90000\n"}};
  for (const auto& [file, text] : files) folder.write(file, text);
  for (const auto& [file, text] : files) {
    for (std::size_t size = 0; size <= text.size(); ++size) {
      folder.write(file, text.substr(0, size));
      const cpu_throttling figures = throttling_reader{folder / "self"}.read();
      EXPECT_LE(figures.throttled_periods, 45) << file << " of " << size << " bytes";
      EXPECT_LE(figures.throttled, 7ms) << file << " of " << size << " bytes";
    }
  }
  EXPECT_EQ(reader.read().periods, 120);
  EXPECT_EQ(reader.read().throttled, 7ms);
}

TEST_F(throttling, is_zero_without_cgroups) { EXPECT_EQ(reader.read().throttled, 0ms); }

}  // namespace
}  // namespace loopserve::testing
