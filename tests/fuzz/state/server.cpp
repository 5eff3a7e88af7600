#include <array>
#include <deque>

#include "server/log/byte_ring.hpp"
#include "server/storage/cache.hpp"
#include "server/storage/date_history.hpp"
#include "tests/fuzz/state/subjects.hpp"

namespace loopserve::fuzz {
namespace {

/// The latest entry of each path, whether or not the cache still holds it.
using latest_entries = std::array<std::shared_ptr<storage::entry>, 32>;

void check_books(const storage::cache& files, const storage::statistics& stats,
                 const latest_entries& latest) {
  std::uint64_t bytes = 0;
  std::int64_t count = 0;
  for (const auto& each : latest) {
    if (!each) continue;
    const auto* found = files.find(each->path);
    require(found == nullptr || *found == each, "the cache never holds a replaced entry");
    require((found != nullptr) == storage::cache::holds(*each), "what is held can be found");
    if (found == nullptr) continue;
    bytes += storage::cache::cost_of(*each);
    ++count;
  }
  require(bytes <= files.capacity(), "the cache keeps to its capacity");
  require(stats.bytes.value() == static_cast<std::int64_t>(bytes) && stats.entries.value() == count,
          "the cache accounts for exactly what it holds");
}

}  // namespace

void test_cache(input steps) {
  storage::statistics stats;
  latest_entries latest;
  storage::cache files{std::uint64_t{steps.byte()} * 128, stats, /*seed=*/steps.byte()};
  while (!steps.empty()) {
    const auto letter = static_cast<char>(steps.byte());
    const std::size_t index = steps.byte() % latest.size();
    std::shared_ptr<storage::entry>& chosen = latest[index];
    if (letter == 'i') {
      chosen = std::make_shared<storage::entry>();
      chosen->path = std::to_string(index);
      chosen->size = std::uint64_t{steps.byte()} * 32;
      chosen->bytes = std::make_unique_for_overwrite<char[]>(chosen->size);
      files.insert(chosen);
      require(storage::cache::holds(*chosen) || storage::cache::cost_of(*chosen) > files.capacity(),
              "an entry that can fit is taken");
    } else if (chosen) {
      if (letter == 'u') storage::cache::note_use(*chosen);
      if (letter == 'c') files.charge(*chosen, steps.byte() * 16);
      if (letter == 'e') files.erase(*chosen);
    }
    check_books(files, stats, latest);
  }
}

void test_date_history(input steps) {
  using std::chrono::seconds;
  storage::date_history history;
  http::date now{seconds{1'000'000'000}};
  http::validators last;
  while (!steps.empty()) {
    now += seconds{steps.byte() % 4};
    const unsigned age = steps.byte();
    const http::date stamp = age == 0 ? http::date{} : now + seconds{8} - seconds{age % 32};
    http::validators version{.etag = std::to_string(steps.byte() % 4), .modified = stamp};
    history.judge("file", version, now);
    require(version.modified <= now + seconds{1}, "no date that is sent lies in the future");
    require(last.etag.empty() || version.etag == last.etag || last.modified < version.proven_from,
            "the date of the version before does not pass for this one's");
    last = version;
  }
}

void test_byte_ring(input steps) {
  constexpr std::size_t capacity = 512;
  constexpr std::size_t prefix = 4;
  log::byte_ring ring{capacity, 255};
  std::deque<std::string> queued;
  std::size_t used = 0;
  for (char mark = 0; !steps.empty(); mark = static_cast<char>((mark + 1) % 128)) {
    const bool is_push = steps.byte() % 2 == 1;
    const std::size_t amount = steps.byte();
    if (is_push) {
      const bool taken = ring.push(amount, [&](char* into) { std::fill_n(into, amount, mark); });
      require(taken == (used + prefix + amount <= capacity), "a record is taken if there is room");
      if (taken) used += prefix + queued.emplace_back(amount, mark).size();
      continue;
    }
    std::size_t wanted = amount % 8 + 1;
    const std::size_t expected = std::min(wanted, queued.size());
    const std::size_t popped = ring.pop([&](std::string_view record) {
      require(!queued.empty() && record == queued.front(), "records come out as they went in");
      used -= prefix + record.size();
      queued.pop_front();
      return --wanted != 0;
    });
    require(popped == expected, "every record comes out");
  }
}

}  // namespace loopserve::fuzz
