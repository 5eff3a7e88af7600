#include "server/storage/mounts.hpp"

#include <gtest/gtest.h>

namespace loopserve::storage {
namespace {

TEST(mount_table, finds_the_longest_whole_prefix) {
  const mount_table table{
      "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
      "2 1 0:2 / /srv rw - tmpfs none rw\n"
      "3 2 0:3 / /srv/my\\040films rw shared:2 master:1 - fuse.rclone remote: rw\n"
      "4 2 0:4 / /srv rw - nfs4 host:/ rw\n"};
  EXPECT_EQ(table.find("/srv2/a").point, "/");
  EXPECT_EQ(table.find("/srv").type, "nfs4");
  EXPECT_EQ(table.find("/srv/my films/a").point, "/srv/my films");
  EXPECT_TRUE(table.find("/srv/a").has_stable_inodes());
  EXPECT_FALSE(table.find("/srv/my films").has_stable_inodes());
}

TEST(mount_table, has_a_root_even_when_none_is_listed) {
  EXPECT_EQ(mount_table{""}.find("/a").point, "/");
}

}  // namespace
}  // namespace loopserve::storage
