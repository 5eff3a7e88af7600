#include "server/storage/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <boost/asio/io_context.hpp>
#include <gtest/gtest.h>

#include "tests/support/temp_dir.hpp"

namespace loopserve::storage {
namespace {

using namespace std::chrono_literals;

/// A real store, with the least memory and descriptors, on a clock that only the test moves.
class small_store : public ::testing::Test {
 public:
  struct polled final : waker {
    void wake() override {}
  };

  static store_options options_for(const testing::temp_dir& folder) {
    return {.root = folder / "root",
            .cache_size = 1U << 20U,
            .secrets = {folder.write("root/a/b/token", "secret")},
            .work_memory = 0,
            .most_open_files = 0};
  }

  std::unique_ptr<lookup> ask(const std::string& path) {
    return files.look_up(http::checked_path::root().plus(path, scratch), need::required, nobody);
  }

  template <class Waiter>
  auto await(Waiter& waiter) {
    while (!waiter.result()) events.run_turn(false);
    return waiter.result().value();
  }

  /// As a request does.
  answer get(const std::string& path) {
    files.drain_changes();
    auto found = files.find(http::checked_path::root().plus(path, scratch), need::required);
    return found ? answer{.found = std::move(found)} : await(*ask(path));
  }

  std::string text_of(const std::string& path) { return std::string{get(path).found->content()}; }
  entry_kind kind_of(const std::string& path) { return get(path).found->kind; }

  /// Takes all that such work could.
  share take_all(priority rank) {
    const std::shared_ptr<budget>& memory = files.work_memory();
    share taken{memory};
    EXPECT_TRUE(taken.grow_to(memory->limit(rank) - memory->used(), rank));
    return taken;
  }

  void await_shortage() {
    while (files.work_memory()->refusals() < 2) events.run_turn(false);
  }

  testing::temp_dir top;
  manual_time time;
  boost::asio::io_context context;
  loop events{context, {.time = &time}};
  log::daemon_log log{STDERR_FILENO, log::level::error};
  store files{events, log, options_for(top)};
  polled nobody;
  std::string scratch;
};

TEST_F(small_store, admits_no_download_while_slices_keep_waiting_too_long) {
  top.write("root/large", std::string(2 * whole_file_limit, 'x'));
  const auto file = get("large").found;
  std::vector<std::unique_ptr<http::body_source>> downloads(2000);
  for (auto& each : downloads) {
    each = files.stream(*file, {0, 100}, nobody);
    each->pull(nullptr, 100);
  }
  EXPECT_TRUE(files.admits_download(*file));
  // A turn can take at most 32 slices of one file, so most are still waiting after these.
  for (std::size_t turn = 1; turn <= 20; ++turn) {
    time.advance(200ms);
    events.run_turn(false);
    while (downloads[turn * 32]->time().total() == 0s) events.run_turn(false);
  }
  EXPECT_FALSE(files.admits_download(*file));
  downloads.clear();
  EXPECT_TRUE(files.admits_download(*file));
}

TEST_F(small_store, reads_far_more_at_once_than_its_memory_holds) {
  const std::string content(whole_file_limit, 'x');
  std::vector<std::unique_ptr<lookup>> waiters;
  for (int file = 0; file < 60; ++file) top.write("root/" + std::to_string(file), content);
  waiters.reserve(60);
  for (int file = 0; file < 60; ++file) waiters.push_back(ask(std::to_string(file)));
  while (files.work_memory()->refusals() == 0) std::this_thread::yield();

  for (const auto& each : waiters) {
    const answer got = await(*each);
    ASSERT_EQ(got.failed, failure::none);
    EXPECT_EQ(got.found->content(), content);
  }
  EXPECT_EQ(files.work_memory()->used(), 0U);
  EXPECT_EQ(files.figures().memory_refusals.value(), 0U);
}

TEST_F(small_store, makes_a_read_wait_for_memory_until_its_deadline) {
  top.write("root/page", "page");
  share taken = take_all(priority::middle);
  const auto late = ask("page");
  await_shortage();
  time.advance(10s);
  EXPECT_EQ(await(*late).failed, failure::no_memory);

  const auto lucky = ask("page");
  taken = {};
  EXPECT_EQ(await(*lucky).failed, failure::none);
  EXPECT_EQ(files.figures().memory_refusals.value(), 1U);
  EXPECT_EQ(files.figures().timeouts.value(), 0U);
}

TEST_F(small_store, resumes_a_read_when_other_work_gives_memory_back) {
  top.write("root/page", "page");
  share taken = take_all(priority::middle);
  const auto waiter = ask("page");
  await_shortage();
  taken = {};
  time.advance(10ms);
  EXPECT_EQ(await(*waiter).found->content(), "page");
}

TEST_F(small_store, refuses_a_load_at_once_when_nothing_is_left) {
  const share taken = take_all(priority::high);
  EXPECT_EQ(ask("page")->result().value_or(answer{}).failed, failure::no_memory);
  EXPECT_EQ(files.figures().memory_refusals.value(), 1U);
}

TEST_F(small_store, gives_up_compression_and_large_listings_before_reads) {
  top.write("root/page", std::string(100'000, 'x'));
  for (int file = 0; file < 100; ++file) {
    top.write("root/many/" + std::string(200, 'n') + std::to_string(file), "");
  }
  const auto list = [&](const std::string& folder) {
    const auto render = [](auto& items) { return std::to_string(items.size()); };
    return await(*files.list(*get(folder).found, {.render = render}, nobody)).failed;
  };

  share taken = take_all(priority::low);
  const auto page = get("page").found;
  EXPECT_EQ(files.compressed().make(page, http::coding::gzip, nobody), nullptr);
  EXPECT_EQ(list("many"), failure::no_memory);
  EXPECT_EQ(list("a"), failure::none);

  taken = {};
  EXPECT_FALSE(files.compressed().takes(*page, http::coding::brotli));
  ASSERT_TRUE(files.compressed().takes(*page, http::coding::gzip));
  EXPECT_LT(await(*files.compressed().make(page, http::coding::gzip, nobody))->size, 1000U);
  EXPECT_EQ(list("many"), failure::none);
  EXPECT_EQ(files.work_memory()->used(), 0U);
}

TEST_F(small_store, keeps_large_files_to_their_share_of_descriptors) {
  top.write("root/small", "small");
  std::vector<answer> downloads;
  while (downloads.empty() || downloads.back().found) {
    ASSERT_LE(downloads.size(), 24U);
    const std::string name = std::to_string(downloads.size());
    std::filesystem::resize_file(top.write("root/" + name, ""), 2 * whole_file_limit);
    downloads.push_back(get(name));
  }
  EXPECT_GT(downloads.size(), 16U);
  EXPECT_EQ(downloads.back().failed, failure::no_descriptors);
  EXPECT_EQ(files.figures().descriptor_refusals.value(), 1U);
  EXPECT_EQ(text_of("small"), "small");

  const std::string refused = std::to_string(downloads.size() - 1);
  downloads.clear();
  while (files.figures().descriptors->used() > 8) events.run_turn(false);
  EXPECT_EQ(get(refused).failed, failure::none);
}

TEST_F(small_store, judges_what_is_in_a_known_folder_as_a_walk_does) {
  top.write("outside/page", "outside");
  top.write("root/a/b/page", "page");
  top.link("root/a/b/out", top / "outside/page");
  top.link("root/a/b/door", top / "outside");
  top.link("root/a/b/in", "page");
  ASSERT_EQ(::mkfifo((top / "root/a/b/fifo").c_str(), 0644), 0);
  EXPECT_EQ(kind_of("a/b/first"), entry_kind::missing);

  EXPECT_EQ(text_of("a/b/page"), "page");
  EXPECT_EQ(text_of("a/b/in"), "page");
  for (const char* path : {"a/b/out", "a/b/door/page", "a/b/fifo", "a/b/token"}) {
    EXPECT_EQ(kind_of(path), entry_kind::withheld) << path;
  }

  // Even if the notice of the swap has not been taken yet.
  std::filesystem::rename(top / "root/a/b", top / "root/a/gone");
  top.write("outside/other", "outside");
  top.link("root/a/b", top / "outside");
  EXPECT_EQ(await(*ask("a/b/other")).found->kind, entry_kind::withheld);
}

TEST_F(small_store, sees_changes_to_what_it_found_in_a_known_folder) {
  top.write("root/a/b/page", "old");
  get("a/b/first");
  EXPECT_EQ(kind_of("a/b/c/d/page"), entry_kind::missing);
  EXPECT_EQ(text_of("a/b/page"), "old");

  top.write("root/a/b/c/d/page", "created");
  EXPECT_EQ(text_of("a/b/c/d/page"), "created");
  std::filesystem::rename(top / "root/a", top / "root/away");
  top.write("root/a/b/page", "new");
  top.write("root/a/b/second", "one");
  EXPECT_EQ(text_of("a/b/page"), "new");
  EXPECT_EQ(text_of("a/b/second"), "one");
  top.write("root/a/b/second", "two");
  EXPECT_EQ(text_of("a/b/second"), "two");
}

TEST_F(small_store, does_not_go_on_with_a_root_that_was_moved_or_removed) {
  top.write("root/page", "page");
  get("first");
  std::filesystem::rename(top / "root", top / "away");
  EXPECT_EQ(get("page").failed, failure::no_root);

  std::filesystem::rename(top / "away", top / "root");
  EXPECT_EQ(text_of("page"), "page");
  std::filesystem::remove_all(top / "root");
  EXPECT_EQ(get("page").failed, failure::no_root);
}

TEST_F(small_store, sees_a_write_through_a_new_link_to_a_file_that_got_no_watch) {
  for (int file = 0; file < 100; ++file) {
    top.write("root/" + std::to_string(file), std::string(20'000, 'x'));
    get(std::to_string(file));
  }
  ASSERT_TRUE(await(*ask("98")).found->lacks_watch);
  EXPECT_FALSE(get("99").found->lacks_watch) << "asked for again, it gets one";

  for (const std::string name : {"98", "99"}) {
    std::filesystem::create_hard_link(top / "root" / name, top / name);
    top.write(name, "new");
    EXPECT_EQ(text_of(name), "new");
  }
}

TEST_F(small_store, lets_a_file_stand_for_its_absent_copy_until_that_is_made) {
  top.write("root/a/x.js", "plain");
  top.link("root/linked", "a");
  for (const std::string folder : {"linked/", "a/"}) {
    const auto file = get(folder + "x.js").found;
    files.note_absent_copy(*file, http::coding::gzip, *get(folder + "x.js.gz").found);
    EXPECT_EQ(file->lacks_copy(http::coding::gzip), folder == "a/");
    EXPECT_FALSE(file->lacks_copy(http::coding::brotli));
  }
  top.write("root/a/other", "");
  EXPECT_TRUE(get("a/x.js").found->lacks_copy(http::coding::gzip));
  top.write("root/a/x.js.gz", "packed");
  EXPECT_FALSE(get("a/x.js").found->lacks_copy(http::coding::gzip));
}

TEST_F(small_store, forgets_an_absent_copy_when_a_quiet_file_is_confirmed) {
  top.write("root/x.js", "plain");
  const auto file = get("x.js").found;
  files.note_absent_copy(*file, http::coding::gzip, *get("x.js.gz").found);
  ASSERT_TRUE(file->lacks_copy(http::coding::gzip));
  EXPECT_FALSE(await(*ask("x.js")).found->lacks_copy(http::coding::gzip));
}

TEST_F(small_store, does_not_take_an_absence_that_has_ended) {
  top.write("root/x.js", "plain");
  const auto file = get("x.js").found;
  const auto absence = get("x.js.gz").found;
  top.write("root/x.js.gz", "packed");
  files.drain_changes();
  files.note_absent_copy(*file, http::coding::gzip, *absence);
  EXPECT_FALSE(file->lacks_copy(http::coding::gzip));
}

}  // namespace
}  // namespace loopserve::storage
