#include "config/memory_limit.hpp"

#include "tests/unit/config/fixtures.hpp"

namespace loopserve::config {
namespace {

using memory_limit = with_folder;

TEST_F(memory_limit, is_absent_without_cgroups) {
  EXPECT_EQ(cgroup_memory_limit(folder()), std::nullopt);
}

TEST_F(memory_limit, is_absent_where_neither_version_sets_one) {
  write("proc/self/cgroup", "4:memory:/\n0::/\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(cgroup_memory_limit(folder()), std::nullopt);
}

TEST_F(memory_limit, is_the_lowest_among_the_ancestors_in_v2) {
  write("proc/self/cgroup", "0::/pods/pod:1/app\n");
  write("sys/fs/cgroup/pods/memory.max", "9000\n");
  write("sys/fs/cgroup/pods/pod:1/memory.max", "4000\n");
  write("sys/fs/cgroup/pods/pod:1/app/memory.max", "max\n");
  write("sys/fs/cgroup/pods/other/memory.max", "1000\n");
  EXPECT_EQ(cgroup_memory_limit(folder()), 4000U);
}

TEST_F(memory_limit, is_found_at_the_top_of_a_cgroup_namespace) {
  write("proc/self/cgroup", "1:name=systemd:/\n0::/\n");
  write("sys/fs/cgroup/memory.max", "134217728\n");
  EXPECT_EQ(cgroup_memory_limit(folder()), 134'217'728U);
}

TEST_F(memory_limit, is_not_taken_for_zero_from_an_empty_file) {
  write("proc/self/cgroup", "0::/app\n");
  write("sys/fs/cgroup/app/memory.max", "");
  EXPECT_EQ(cgroup_memory_limit(folder()), std::nullopt);
}

TEST_F(memory_limit, is_found_in_a_v1_container_that_sees_the_hosts_path) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "67108864\n");
  EXPECT_EQ(cgroup_memory_limit(folder()), 67'108'864U);
}

}  // namespace
}  // namespace loopserve::config
