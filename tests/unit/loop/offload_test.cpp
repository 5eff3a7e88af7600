#include <loopserve/offload.hpp>

#include "tests/support/files.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

struct file_reading : real_time_test {
  std::pair<std::error_code, std::string> read(const std::string& path,
                                               read_file_options options = {}) {
    std::pair<std::error_code, std::string> result{std::make_error_code(std::errc::timed_out), ""};
    loopserve::read_file(
        events, path,
        [&](std::error_code error, std::string text) { result = {error, std::move(text)}; },
        options);
    events.run();
    return result;
  }

  temp_dir folder;
};

TEST_F(file_reading, gives_every_byte) {
  for (const std::size_t size : {0U, 1U, 4096U, 300'000U}) {
    const std::string bytes = random_bytes(size);
    EXPECT_EQ(read(folder.write("file", bytes), {.max_size = size}),
              std::pair(std::error_code{}, bytes));
  }
}

TEST_F(file_reading, reports_failures_as_values) {
  EXPECT_EQ(read(folder / "missing").first, std::errc::no_such_file_or_directory);
  EXPECT_EQ(read(folder.path()).first, std::errc::is_a_directory);
  EXPECT_EQ(read(folder.write("big", "12345"), {.max_size = 4}).first, std::errc::file_too_large);
  EXPECT_EQ(read("/dev/zero", {.max_size = 100'000}).first, std::errc::file_too_large);
  EXPECT_EQ(read(std::string{"/dev/null\0x", 11}).first, std::errc::invalid_argument);
}

TEST(offloading, a_full_queue_is_an_error_that_arrives_later) {
  rig full{{.pool = {.queue_length = 0}}};
  std::error_code result;
  loopserve::read_file(full.events, "/dev/null",
                       [&](std::error_code error, const std::string&) { result = error; });
  EXPECT_FALSE(result);
  full.events.run();
  EXPECT_EQ(result, std::errc::resource_unavailable_try_again);
}

}  // namespace
}  // namespace loopserve::testing
