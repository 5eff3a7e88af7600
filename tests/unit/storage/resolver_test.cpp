#include "server/storage/resolver.hpp"

#include <fcntl.h>

#include <filesystem>
#include <random>

#include <gtest/gtest.h>

#include "tests/support/temp_dir.hpp"

namespace loopserve::storage {
namespace {

namespace fs = std::filesystem;

class path_walk : public ::testing::Test {
 public:
  path_walk() {
    for (const char* file : {"root/a/f", "root/a/b/f", "root/c/f", "outside/f"}) {
      folder.write(file, file);
    }
  }

  resolution walk_to(std::string_view path, const route& allowed = {"/"}) {
    slot_trail trail;
    return resolve({open_root{root}, link_targets, mounts, &watches, &trail}, path, allowed);
  }

  /// Whether a walk to `path` notices what `change` does.
  template <class Change>
  bool notices(std::string_view path, Change change) {
    changes.drain(watches);
    moment since = changes.now();
    const resolution found = walk_to(path);
    change();
    changes.drain(watches);
    return !changes.still_holds(found.rests_on, since);
  }

  testing::temp_dir folder;
  const fs::path top = fs::canonical(folder.path());
  const std::string root = top / "root";
  mount_table mounts{"1 0 0:1 / " + root + "/c rw - fuse none rw\n"};
  std::vector<std::string> link_targets;
  watch_set watches{4, 1};
  change_log changes;
};

TEST_F(path_walk, ends_where_the_kernel_does_but_never_outside) {
  std::mt19937 random{6};
  const std::array<std::string, 9> names{"a", "b", "f", "l0", "l1", "l2", "..", "root", "outside"};
  const auto random_path = [&](std::size_t choices) {
    std::string path = names[random() % choices];
    while (random() % 2 == 0) path += "/" + names[random() % choices];
    return path;
  };
  int served = 0;
  int escaped = 0;
  for (int round = 0; round < 300; ++round) {
    for (const char* link : {"root/l0", "root/l1", "root/a/l2", "outside/l0"}) {
      fs::remove(top / link);
      const std::array<std::string, 4> starts{"", "../", root + "/", top.string() + "/outside/"};
      fs::create_symlink(starts[random() % 4] + random_path(9), top / link);
    }
    for (int asked = 0; asked < 30; ++asked) {
      const std::string path = random_path(6);
      std::error_code failed;
      const std::string real = fs::canonical(root + "/" + path, failed);
      const bool inside = !failed && is_within(real, root);
      const resolution found = walk_to(path);
      ASSERT_EQ(found.what == resolution::kind::node, inside) << path << " in round " << round;
      escaped += !failed && !inside ? 1 : 0;
      if (!inside) continue;
      ASSERT_EQ(fs::read_symlink(path_of(found.node)), real);
      ++served;
    }
  }
  EXPECT_GT(served, 500);
  EXPECT_GT(escaped, 50);
}

TEST_F(path_walk, leaves_the_root_only_for_a_named_folder) {
  folder.write("outside2/f", "beside the named one");
  fs::create_symlink("../outside/f", root + "/named");
  fs::create_symlink("../outside/../outside2/f", root + "/through");
  link_targets = {top / "absent", top / "outside"};
  EXPECT_EQ(walk_to("named").what, resolution::kind::node);
  EXPECT_EQ(walk_to("through").what, resolution::kind::outside);
  EXPECT_TRUE(notices("named", [&] { folder.write("outside/f", "new"); }));
}

TEST_F(path_walk, stops_before_a_link_takes_it_to_another_mount) {
  fs::create_symlink("../c/f", root + "/a/link");
  const resolution first = walk_to("a/link");
  ASSERT_EQ(first.what, resolution::kind::other_mount);
  EXPECT_EQ(first.next.mount_point, root + "/c");
  EXPECT_EQ(walk_to("a/link", first.next).what, resolution::kind::node);
}

TEST_F(path_walk, rests_on_every_name_that_it_used_and_no_other) {
  fs::create_symlink("a/b", root + "/link");
  EXPECT_FALSE(notices("link/f", [&] { folder.write("root/a/f", "neighbour"); }));
  EXPECT_TRUE(notices("link/f", [&] { folder.write("root/a/b/f", "new"); }));
  EXPECT_TRUE(notices("link/none", [&] { folder.write("root/a/b/none", "created"); }));
  EXPECT_TRUE(notices("link/f", [&] { fs::rename(root + "/a", root + "/moved"); }));
}

TEST_F(path_walk, does_not_count_the_loss_of_a_precaution_as_any_change) {
  for (const char* path : {"a/f", "a/b/f"}) watches.watch_as_precaution(walk_to(path).node);
  changes.drain(watches);
  EXPECT_EQ(watches.size(), 4U);
  EXPECT_EQ(changes.now(), 0U);
}

TEST_F(path_walk, counts_the_loss_of_a_watch_as_a_change) {
  for (const char* name : {"1", "2", "3", "4"}) fs::create_directory(root + "/" + name);
  EXPECT_TRUE(notices("a/f", [&] {
    for (const char* path : {"1/f", "2/f", "3/f", "4/f"}) walk_to(path);
  }));
  EXPECT_EQ(watches.size(), 4U);
}

}  // namespace
}  // namespace loopserve::storage
