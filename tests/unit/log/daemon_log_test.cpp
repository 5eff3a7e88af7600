#include "server/log/daemon_log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <gtest/gtest.h>

#include <loopserve/detail/unique_fd.hpp>

#include "server/log/destination.hpp"

namespace loopserve::log {
namespace {

using namespace std::chrono_literals;

/// Reads until `text` has come, and returns all that did.
std::string read_through(const unique_fd& source, std::string_view text) {
  std::string all;
  std::array<char, 4096> block{};
  while (all.find(text) == std::string::npos) {
    const ssize_t got = ::read(source.get(), block.data(), block.size());
    if (got <= 0) break;
    all.append(block.data(), static_cast<std::size_t>(got));
  }
  return all;
}

TEST(daemon_log, accounts_for_every_line_while_its_reader_blocks) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const unique_fd reader{ends[0]};
  const unique_fd pipe{ends[1]};
  daemon_log log{pipe.get(), level::info};

  constexpr std::size_t lines = 5000;
  for (std::size_t i = 0; i < lines; ++i) log.info(std::string(200, 'x'));
  EXPECT_GT(log.dropped(), 0U);
  EXPECT_GT(log.flush({.stalled = 1ms}), 0U);

  std::string text;
  std::thread reading{[&] { text = read_through(reader, "resumed\n"); }};
  EXPECT_EQ(log.flush({.stalled = 15s}), 0U);
  log.info("resumed");
  reading.join();
  EXPECT_EQ(static_cast<std::size_t>(std::ranges::count(text, '\n')) + log.dropped(), lines + 1);
  EXPECT_EQ(static_cast<std::size_t>(std::ranges::count(text, 'x')), (lines - log.dropped()) * 200);
}

TEST(destination, finishes_a_cut_line_that_it_cannot_take_back) {
  const unique_fd file{::memfd_create("log", MFD_ALLOW_SEALING)};
  ASSERT_EQ(::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK), 0);
  destination output{file.get()};
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 6, .rlim_max = usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);

  ::setrlimit(RLIMIT_FSIZE, &tight);
  output.write("one\ntwo\nthree\n", 3);
  output.write("four\n", 1);
  ::setrlimit(RLIMIT_FSIZE, &usual);
  output.write("five\n", 1);

  ::lseek(file.get(), 0, SEEK_SET);
  EXPECT_EQ(read_through(file, "five\n"), "one\ntwo\nfive\n");
  EXPECT_EQ(output.written(), 3U);
  EXPECT_EQ(output.lost(), 2U);
}

}  // namespace
}  // namespace loopserve::log
