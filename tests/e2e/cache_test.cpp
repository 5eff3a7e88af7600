#include "tests/support/daemon_test.hpp"
#include "tests/support/process_facts.hpp"
#include "tests/support/sanitized.hpp"

namespace loopserve::testing {
namespace {

class file_cache : public daemon_test {
 protected:
  std::vector<std::string> write_files(const std::string& folder, std::size_t count,
                                       std::size_t size) {
    std::vector<std::string> targets;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string name = folder + "/" + std::to_string(i);
      write_settled(name, random_bytes(size, i));
      targets.push_back("/" + name);
    }
    return targets;
  }

  /// Requests each target once, and returns what the daemon counted meanwhile.
  scrape visit(const std::vector<std::string>& targets) {
    const scrape before = server().metrics();
    http_client client = connect();
    for (const std::string& target : targets) EXPECT_EQ(client.get(target).status, 200) << target;
    // A later turn of the loop has certainly published the counts of the earlier ones.
    client.fetch({.method = "DELETE"});
    return server().metrics().since(before);
  }
};

TEST_F(file_cache, counts_misses_hits_entries_and_bytes) {
  const auto targets = write_files("docs", 10, 10 * kib);
  start({"--cache-size", "4MiB"});

  const scrape cold = visit(targets);
  EXPECT_EQ(cold.value("cache_misses_total"), 10);
  EXPECT_EQ(cold.value("cache_hits_total"), 0);
  EXPECT_TRUE(eventually([&] { return visit(targets).value("cache_hits_total") == 10; }));

  const scrape now = server().metrics();
  EXPECT_EQ(now.value("cache_entries"), 10);
  EXPECT_THAT(now.value("cache_size_bytes"), AllOf(Ge(100 * kib + 1), Le(200 * kib)));
  EXPECT_EQ(now.value("cache_capacity_bytes"), 4 * mib);
  EXPECT_EQ(now.value("cache_evictions_total"), 0);
  EXPECT_GE(now.value("storage_watches"), 2);
}

TEST_F(file_cache, keeps_to_its_size) {
  const auto targets = write_files("docs", 1500, 100 * kib);
  start({"--cache-size", "4MiB"});
  const std::size_t memory_before = peak_resident_bytes(server().pid());

  visit(targets);
  EXPECT_GT(visit(targets).value("cache_evictions_total"), 0);
  EXPECT_THAT(server().metric("cache_size_bytes"), AllOf(Ge(1), Le(4 * mib)));
  // A sanitizer's own records count too. Either bound is well under the size of the files.
  EXPECT_LT(peak_resident_bytes(server().pid()), memory_before + (sanitized ? 96 : 48) * mib);
}

TEST_F(file_cache, charges_for_entries_with_no_content) {
  const auto targets = write_files("empty", 2000, 0);
  start({"--cache-size", "64KiB"});
  visit(targets);
  EXPECT_LE(server().metric("cache_size_bytes"), 64 * kib);
  EXPECT_LT(server().metric("cache_entries"), 1000);
}

TEST_F(file_cache, keeps_hot_files_through_a_scan_of_cold_ones) {
  const auto hot = write_files("hot", 20, 16 * kib);
  const auto cold = write_files("cold", 1000, 16 * kib);
  start({"--cache-size", "2MiB"});
  ASSERT_TRUE(eventually([&] { return visit(hot).value("cache_hits_total") == 20; }));
  for (int round = 0; round < 3; ++round) visit(hot);

  EXPECT_GT(visit(cold).value("cache_evictions_total"), 0);
  EXPECT_EQ(visit(hot).value("cache_hits_total"), 20);
}

TEST_F(file_cache, of_size_zero_keeps_nothing) {
  const auto targets = write_files("docs", 3, kib);
  start({"--cache-size", "0"});
  visit(targets);
  EXPECT_EQ(visit(targets).value("cache_hits_total"), 0);
  EXPECT_EQ(server().metric("cache_size_bytes"), 0);
}

TEST_F(file_cache, ignores_the_query_string) {
  root().write("page", "page");
  start();
  get_cached("/page");
  visit({"/page?v=1", "/page?v=2", "/p%61ge"});
  EXPECT_EQ(server().metric("cache_entries"), 1);
}

}  // namespace
}  // namespace loopserve::testing
