#include "tests/support/volume_controller.hpp"

#include <sstream>
#include <stdexcept>

#include <gtest/gtest.h>

namespace loopserve::testing {
namespace {

process_options volume_command(const std::filesystem::path& backing,
                               const std::filesystem::path& mount_point,
                               const std::vector<std::string>& flags) {
  std::filesystem::create_directories(mount_point);
  process_options process{.command = {FAULT_VOLUME_BINARY, backing, mount_point},
                          .pipe_stdout = true};
  process.command.insert(process.command.end(), flags.begin(), flags.end());
  return process;
}

}  // namespace

volume_controller::volume_controller(const std::filesystem::path& mount_point,
                                     const std::vector<std::string>& flags)
    : process_(volume_command(backing_.path(), mount_point, flags)) {
  if (process_.read_line() != "ready") throw std::runtime_error(process_.errors());
}

volume_controller::~volume_controller() {
  process_.close_stdin();
  EXPECT_EQ(process_.wait(), 0) << "fault_volume's exit status; " << process_.errors();
}

void volume_controller::delay(const std::string& operations, std::chrono::milliseconds time,
                              const std::string& glob) {
  command("delay " + operations + ' ' + std::to_string(time.count()) + ' ' + glob);
}

void volume_controller::hang(const std::string& operations, const std::string& glob) {
  command("hang " + operations + ' ' + glob);
}

void volume_controller::fail(const std::string& operations, int error, const std::string& glob) {
  command("fail " + operations + ' ' + std::to_string(error) + ' ' + glob);
}

void volume_controller::heal() { command("clear"); }

std::map<std::string, std::uint64_t> volume_controller::counts(const std::string& glob) {
  std::map<std::string, std::uint64_t> counted;
  std::istringstream pairs(command("counts " + glob));
  for (std::string name; std::getline(pairs >> std::ws, name, '=');) pairs >> counted[name];
  return counted;
}

void volume_controller::reset_counts() { command("reset"); }

bool volume_controller::holds_a_call() {
  return eventually([this] { return counts().at("held") > 0; });
}

std::string volume_controller::command(const std::string& line) {
  process_.write_line(line);
  const std::string reply = process_.read_line();
  if (!reply.starts_with("ok")) throw std::runtime_error(line + ": " + reply);
  return reply.substr(2);
}

}  // namespace loopserve::testing
