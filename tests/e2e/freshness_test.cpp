#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "tests/support/background_load.hpp"
#include "tests/support/daemon_test.hpp"

namespace loopserve::testing {
namespace {

namespace fs = std::filesystem;

/// One more version of what a folder of the site holds. Version 0 sets the folder up.
struct revision {
  const temp_dir& site;
  fs::path folder;
  int number;

  /// Every version has the same length, so that the size gives no change away.
  std::string text() const { return std::to_string(1'000'000 + number); }
  bool odd() const { return number % 2 == 1; }
  fs::path at(const fs::path& name) const { return site / folder / name; }
  fs::path write(const fs::path& name) const { return site.write(folder / name, text()); }
  void link(const fs::path& name, const fs::path& target) const {
    site.link(folder / name, target);
  }
};

struct change_kind {
  std::string name;
  std::string target;
  void (*apply)(const revision&);
  /// For a change that takes the file away in odd versions and brings it back in even ones.
  int odd_status = 200;
};

void exchange_folders(const revision& next) {
  next.write("staging/deep/page");
  fs::create_directories(next.at("live"));
  checked(::renameat2(AT_FDCWD, next.at("staging").c_str(), AT_FDCWD, next.at("live").c_str(),
                      RENAME_EXCHANGE),
          "renameat2");
}

/// The steps by which the kubelet updates a ConfigMap.
void update_config_map(const revision& next) {
  const auto generation = [](int number) { return "..2027_" + std::to_string(number); };
  next.write(generation(next.number) + "/app.js");
  next.link("..data", generation(next.number));
  if (next.number == 0) next.link("app.js", "..data/app.js");
  fs::remove_all(next.at(generation(next.number - 1)));
}

void toggle_file(const revision& next) {
  if (next.odd()) {
    fs::remove(next.at("page"));
  } else {
    next.write("page");
  }
}

void toggle_folder(const revision& next) {
  if (next.odd()) {
    fs::remove_all(next.at("away"));
    fs::rename(next.at("a"), next.at("away"));
  } else {
    next.write("a/b/page");
  }
}

void toggle_permission(const revision& next, const fs::path& name) {
  if (next.number > 0) {
    fs::permissions(next.at(name), next.odd() ? fs::perms::none : fs::perms::owner_all);
  }
  if (!next.odd()) next.write("a/page");
}

const std::vector<change_kind>& change_kinds() {
  static const std::vector<change_kind> kinds{
      {"write", "page", [](const revision& next) { next.write("page"); }},
      {"write_keeping_the_date", "page",
       [](const revision& next) { set_mtime(next.write("page"), long_ago); }},
      {"rename", "page",
       [](const revision& next) { fs::rename(next.write("new"), next.at("page")); }},
      {"redeployed_index", "", [](const revision& next) { next.write("index.html"); }},
      {"delete_and_create", "page", toggle_file, 404},
      {"move_and_create_folder", "a/b/page", toggle_folder, 404},
      {"chmod", "a/page", [](const revision& next) { toggle_permission(next, "a/page"); }, 403},
      {"chmod_folder", "a/page", [](const revision& next) { toggle_permission(next, "a"); }, 403},
      {"swapped_folder", "live/deep/page", exchange_folders},
      {"swapped_link", "page",
       [](const revision& next) { next.link("page", next.write(next.odd() ? "odd" : "even")); }},
      {"swapped_config_map", "app.js", update_config_map},
      {"write_behind_a_link", "links/page",
       [](const revision& next) {
         next.write("far/away/page");
         if (next.number == 0) next.link("links/page", "../far/away/page");
       }},
      {"write_through_a_hard_link", "b/page",
       [](const revision& next) {
         next.write("a/page");
         if (fs::create_directory(next.at("b"))) {
           fs::create_hard_link(next.at("a/page"), next.at("b/page"));
         }
       }},
  };
  return kinds;
}

::testing::AssertionResult shows(const response& reply, const change_kind& kind,
                                 const revision& current) {
  const bool gone = current.odd() && kind.odd_status != 200;
  auto verdict = gone ? refuses(reply, kind.odd_status) : delivers(reply, current.text());
  return verdict << ", after " << kind.name << " number " << current.number;
}

class freshness : public daemon_test {
 protected:
  /// The promise for a change that the kernel does not announce.
  void expect_within_a_second(const std::string& target, const std::string& content) {
    std::this_thread::sleep_for(1s);
    EXPECT_TRUE(delivers(get(target), content));
  }
};

TEST_F(freshness, a_change_to_a_cached_file_is_seen_by_the_next_request) {
  for (const change_kind& kind : change_kinds()) kind.apply({root(), kind.name, 0});
  start();
  for (const change_kind& kind : change_kinds()) {
    const std::string target = "/" + kind.name + "/" + kind.target;
    EXPECT_TRUE(shows(get_cached(target), kind, {root(), kind.name, 0}));
    for (int number = 1; number <= 2; ++number) {
      const revision next{root(), kind.name, number};
      kind.apply(next);
      EXPECT_TRUE(shows(get(target), kind, next));
    }
  }
}

TEST_F(freshness, ten_thousand_changes_under_load_get_no_stale_reply) {
  std::vector<std::string> targets;
  for (const change_kind& kind : change_kinds()) {
    kind.apply({root(), kind.name, 0});
    targets.push_back("/" + kind.name + "/" + kind.target);
  }
  start();
  // The load asks for the very files that change, so that changes overtake reads in progress.
  background_load load(server().port(), targets);

  http_client client = connect();
  const auto versions = static_cast<int>(10'000 / targets.size() + 1);
  for (int number = 1; number <= versions; ++number) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const change_kind& kind = change_kinds()[i];
      const revision next{root(), kind.name, number};
      kind.apply(next);
      ASSERT_TRUE(shows(client.get(targets[i]), kind, next));
    }
  }
  EXPECT_THAT(load.finish(), IsEmpty());
  EXPECT_GT(server().metric("cache_hits_total"), 0);
}

TEST_F(freshness, a_write_is_seen_while_the_writer_keeps_the_file_open) {
  const descriptor writer = open_file(root().write("log", "one\n"), O_WRONLY | O_APPEND);
  start();
  get_cached("/log");
  write_all(writer, "two\n");
  EXPECT_TRUE(delivers(get("/log"), "one\ntwo\n"));
}

TEST_F(freshness, a_write_through_a_new_hard_link_is_seen_by_the_next_request) {
  write_settled("page", "old");
  fs::create_directory(root() / "never asked for");
  start();
  get_cached("/page");
  fs::create_hard_link(root() / "page", root() / "never asked for/link");
  root().write("never asked for/link", "new");
  EXPECT_TRUE(delivers(get("/page"), "new"));
}

TEST_F(freshness, a_write_through_an_outside_hard_link_is_seen_within_a_second) {
  const temp_dir outside;
  root().write("page", "old");
  start();
  get_cached("/page");
  fs::create_hard_link(root() / "page", outside / "page");
  outside.write("page", "new");
  expect_within_a_second("/page", "new");
}

TEST_F(freshness, a_write_through_a_mapping_is_seen_within_a_second) {
  const descriptor file = open_file(root().write("page", "old"), O_RDWR);
  start();
  get_cached("/page");

  const std::string_view text = "new";
  void* mapping = ::mmap(nullptr, text.size(), PROT_WRITE, MAP_SHARED, file.get(), 0);
  ASSERT_NE(mapping, MAP_FAILED);
  text.copy(static_cast<char*>(mapping), text.size());
  expect_within_a_second("/page", "new");
  ::munmap(mapping, text.size());
}

TEST_F(freshness, a_swap_of_the_roots_own_link_is_seen_within_a_second) {
  root().write("release1/page", "one");
  root().write("release2/page", "two");
  root().link("release2/absolute", root() / "release2/page");
  root().link("current", "release1");
  launch({.arguments = {root() / "current"}});
  EXPECT_TRUE(delivers(get_cached("/page"), "one"));

  root().link("current", "release2");
  expect_within_a_second("/page", "two");
  EXPECT_TRUE(delivers(get("/absolute"), "two"));

  get_cached("/page");
  root().write("release2/page", "hotfix");
  EXPECT_TRUE(delivers(get("/page"), "hotfix"));
}

TEST_F(freshness, a_root_that_is_deleted_and_rebuilt_is_served_again) {
  root().write("dist/page", "old");
  launch({.arguments = {root() / "dist"}});
  get_cached("/page");

  fs::remove_all(root() / "dist");
  const response meanwhile = get("/page");
  EXPECT_TRUE(refuses(meanwhile, 503));
  EXPECT_TRUE(meanwhile.has("retry-after"));
  EXPECT_TRUE(server().logs("error "));
  root().write("dist/page", "new");
  expect_within_a_second("/page", "new");

  get_cached("/page");
  root().write("dist/page", "watched again");
  EXPECT_TRUE(delivers(get("/page"), "watched again"));

  fs::rename(root() / "dist", root() / "away");
  EXPECT_TRUE(refuses(get("/page"), 503));
  fs::rename(root() / "away", root() / "dist");
  EXPECT_TRUE(delivers(get("/page"), "watched again"));
}

TEST_F(freshness, a_change_whose_notice_overflowed_is_seen_within_a_second) {
  root().write("docs/page", "old");
  root().write("busy/page", "makes the daemon watch this folder");
  const std::array<descriptor, 2> logs{open_file(root().write("busy/a", ""), O_WRONLY),
                                       open_file(root().write("busy/b", ""), O_WRONLY)};
  start();
  get_cached("/docs/page");
  get_cached("/busy/page");

  server().signal(SIGSTOP);
  const auto queue_size = std::stoul(read_file("/proc/sys/fs/inotify/max_queued_events"));
  // Alternating files keeps the kernel from merging the notices.
  for (std::size_t i = 0; i < queue_size + 1000; ++i) write_all(logs.at(i % 2), "x");
  root().write("docs/page", "new");
  server().signal(SIGCONT);
  expect_within_a_second("/docs/page", "new");
}

}  // namespace
}  // namespace loopserve::testing
