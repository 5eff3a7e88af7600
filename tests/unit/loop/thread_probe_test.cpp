#include "stalls/thread_probe.hpp"

#include <pthread.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "tests/support/temp_dir.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

TEST(thread_state, follows_the_last_bracket_and_is_unknown_without_one) {
  const temp_dir folder;
  const std::vector<std::pair<std::string, char>> cases{{"7 (loop) S 1 7 7 0\n", 'S'},
                                                        {"7 (a) R (b) D 1 7 7 0\n", 'D'},
                                                        {"7 (two\nlines ) t 1 7 7 0\n", 't'},
                                                        {"7 () R 1 7 7 0\n", 'R'},
                                                        {"7 (loop) ", '\0'},
                                                        {"7 (loop)", '\0'},
                                                        {"7 (lo", '\0'},
                                                        {"", '\0'}};
  for (const auto& [text, state] : cases) {
    EXPECT_EQ(detail::thread_state(detail::open_to_read(folder.write("stat", text))), state)
        << text;
  }
  EXPECT_EQ(detail::thread_state({}), '\0');
}

TEST(read_kernel_file, reads_a_file_of_any_length_again_from_its_start) {
  const temp_dir folder;
  for (const std::size_t size : {0U, 1U, 1024U, 4096U, 4097U, 20'000U}) {
    const std::string text(size, 'x');
    const unique_fd file = detail::open_to_read(folder.write("file", text));
    EXPECT_EQ(detail::read_kernel_file(file), text);
    EXPECT_EQ(detail::read_kernel_file(file), text);
  }
}

TEST(thread_probe, is_not_misled_by_a_threads_name_or_by_its_end) {
  std::promise<detail::thread_identity> started;
  std::promise<void> released;
  std::future<detail::thread_identity> identity = started.get_future();
  std::thread sleeper{[&started, release = released.get_future()] {
    ::pthread_setname_np(::pthread_self(), "a) R (b) R 1");
    started.set_value(detail::thread_identity::of_caller());
    release.wait();
  }};
  const detail::thread_probe probe{identity.get()};
  EXPECT_TRUE(soon([&] {
    const auto found = probe.examine_blocked();
    return probe.is_blocked() && found && found->call == "futex";
  }));

  released.set_value();
  sleeper.join();
  // A thread can be joined a moment before the kernel forgets it.
  EXPECT_TRUE(soon(
      [&] { return !probe.is_blocked() && !probe.examine_blocked() && !probe.run_queue_time(); }));
}

}  // namespace
}  // namespace loopserve::testing
