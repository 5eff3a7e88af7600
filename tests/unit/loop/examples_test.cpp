#include <string>

#include "tests/support/temp_dir.hpp"
#include "tests/unit/loop/fixture.hpp"

namespace loopserve::testing {
namespace {

command_result run_example(const std::string& arguments) {
  return run_command("'" EXAMPLES_FOLDER "'/" + arguments);
}

std::string output_of(const std::string& arguments) {
  const command_result result = run_example(arguments);
  EXPECT_EQ(result.status, 0) << result.output;
  return result.output;
}

TEST(examples, timer) {
  EXPECT_EQ(output_of("timer"),
            "set-up done\ntimeout\nbeat 1\nbeat 2\nbeat 3\nnothing left to wait for\n");
}

TEST(examples, read_file) {
  const temp_dir folder;
  const std::string file = folder.write("five", "12345");
  EXPECT_EQ(output_of("read_file " + file), "asked for " + file + "\nread 5 bytes\n");
  const command_result missing = run_example("read_file /no/such/file");
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.output, HasSubstr("No such file"));
}

TEST(examples, immediate_vs_timeout) {
  EXPECT_EQ(output_of("immediate_vs_timeout"), "I/O callback\nnext tick\nimmediate\ntimeout\n");
}

TEST(examples, close_event) {
  EXPECT_EQ(output_of("close_event"),
            "message: goodbye\nclose() returned\nimmediate\nclose listener\n");
}

TEST(examples, echo_server) {
  EXPECT_EQ(output_of("echo_server"), "echoed: hello\nthe client left\n");
  EXPECT_THAT(output_of("echo_server --step"), HasSubstr("< server.accept, an Asio handler"));
}

TEST(examples, step_shows_turns_phases_callbacks_and_what_is_alive) {
  EXPECT_THAT(output_of("close_event --step"),
              ::testing::ContainsRegex("kept alive by: 1 timer.*turn 1.*timers.*> timeout.*pending"
                                       ".*idle.*poll.*check.*> immediate.*close .*> channel.close"
                                       ".*close listener.*kept alive by: nothing"));
}

}  // namespace
}  // namespace loopserve::testing
