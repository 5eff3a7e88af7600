#include "server/storage/cache.hpp"

#include <random>

#include <gtest/gtest.h>

namespace loopserve::storage {
namespace {

class file_cache : public ::testing::Test {
 public:
  static constexpr std::uint64_t capacity = 1024 * 1024;

  /// As the store does. Returns whether it was a hit.
  bool ask(const std::string& path, std::size_t size = 4096) {
    if (const auto* held = files.find(path)) {
      cache::note_use(**held);
      return true;
    }
    const auto added = std::make_shared<entry>();
    added->kind = entry_kind::file;
    added->path = path;
    added->size = size;
    added->bytes = std::make_unique<char[]>(size);
    files.insert(added);
    return false;
  }

  statistics stats;
  cache files{capacity, stats};
};

TEST_F(file_cache, keeps_hot_files_through_a_scan) {
  for (int round = 0; round < 2; ++round) {
    for (int hot = 0; hot < 100; ++hot) ask("hot" + std::to_string(hot));
  }
  for (int cold = 0; cold < 5000; ++cold) ask("cold" + std::to_string(cold));
  for (int hot = 0; hot < 100; ++hot) EXPECT_TRUE(ask("hot" + std::to_string(hot))) << hot;
  EXPECT_GT(stats.evictions.value(), 4800U);
  EXPECT_EQ(stats.refetches.value(), 0U);
}

TEST_F(file_cache, makes_room_for_a_new_hot_set) {
  int hits = 0;
  for (const std::string set : {"old", "new"}) {
    for (int round = 0; round < 20; ++round) {
      hits = 0;
      for (int file = 0; file < 140; ++file) hits += ask(set + std::to_string(file)) ? 1 : 0;
    }
  }
  EXPECT_EQ(hits, 140);
  EXPECT_GT(stats.refetches.value(), 0U);
}

TEST_F(file_cache, prefers_many_small_files_to_a_few_large_ones_used_as_often) {
  std::mt19937 random{3};
  int small_hits = 0;
  for (int round = 0; round < 40'000; ++round) {
    const std::size_t file = random() % 300;
    const bool hit = ask(std::to_string(file), file < 200 ? 2000 : 50'000);
    if (round >= 30'000 && file < 200 && hit) ++small_hits;
  }
  EXPECT_GT(small_hits, 5900) << "of about 6,670";
}

TEST_F(file_cache, keeps_a_large_file_that_is_used_often_among_small_ones) {
  int hits = 0;
  for (int round = 0; round < 200; ++round) {
    for (int cold = 0; cold < 50; ++cold) ask(std::to_string(round * 50 + cold));
    hits += ask("large", 200'000) ? 1 : 0;
  }
  EXPECT_GT(hits, 190);
}

TEST_F(file_cache, accounts_for_exactly_what_it_holds) {
  std::mt19937 random{5};
  for (int round = 0; round < 5000; ++round) {
    const std::string path = std::to_string(random() % 300);
    if (ask(path, random() % 30'000) && random() % 5 == 0) files.erase(**files.find(path));
    ASSERT_LE(stats.bytes.value(), capacity);
  }
  std::uint64_t held = 0;
  for (int path = 0; path < 300; ++path) {
    if (const auto* found = files.find(std::to_string(path))) held += cache::cost_of(**found);
  }
  EXPECT_EQ(stats.bytes.value(), held);
  EXPECT_GT(held, capacity * 8 / 10);
}

TEST_F(file_cache, refuses_what_cannot_fit_without_evicting) {
  ask("small");
  ask("huge", capacity);
  EXPECT_EQ(files.find("huge"), nullptr);
  EXPECT_TRUE(ask("small"));
}

}  // namespace
}  // namespace loopserve::storage
