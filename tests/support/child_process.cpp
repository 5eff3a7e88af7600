#include "tests/support/child_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <string_view>

#include "tests/support/files.hpp"

namespace loopserve::testing {
namespace {

constexpr int exec_failed = 127;
constexpr int killed_by_signal = 128;

/// A file in memory never fills, so nobody has to keep draining it.
descriptor make_capture() {
  descriptor capture(checked(::memfd_create("output", MFD_CLOEXEC), "memfd_create"));
  checked(::fcntl(capture.get(), F_SETFL, O_APPEND), "fcntl");
  return capture;
}

std::string read_capture(const descriptor& capture) {
  return read_file("/proc/self/fd/" + std::to_string(capture.get()));
}

/// Leaves our end in `ours` and returns the child's. A socket can be written without SIGPIPE.
descriptor make_input(descriptor& ours) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  ours = descriptor(ends[0]);
  return descriptor(ends[1]);
}

descriptor make_output(descriptor& ours, bool piped) {
  if (!piped) {
    ours = make_capture();
    return descriptor(checked(::fcntl(ours.get(), F_DUPFD_CLOEXEC, 0), "fcntl"));
  }
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  ours = descriptor(ends[0]);
  return descriptor(ends[1]);
}

std::vector<std::string> inherit_environment(std::vector<std::string> variables) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LOOPSERVE_")) variables.emplace_back(*variable);
  }
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

child_process::child_process(const process_options& options) : stderr_(make_capture()) {
  const descriptor input = make_input(stdin_);
  const descriptor output = make_output(stdout_, options.pipe_stdout);
  std::vector<std::string> command = options.command;
  std::vector<std::string> variables = inherit_environment(options.environment);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> environment = null_terminated(variables);
  const std::string failure = "cannot run " + command.front() + "\n";

  pid_ = checked(::fork(), "fork");
  if (pid_ != 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(input.get(), STDIN_FILENO);
  ::dup2(output.get(), STDOUT_FILENO);
  ::dup2(stderr_.get(), STDERR_FILENO);
  if (options.before_exec) options.before_exec();
  ::execvpe(arguments.front(), arguments.data(), environment.data());
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, failure.data(), failure.size());
  ::_exit(exec_failed);
}

child_process::~child_process() {
  signal(SIGKILL);
  // Bounded, because even SIGKILL cannot end a process that is inside a hung volume.
  wait();
}

void child_process::signal(int number) const {
  if (!status_) ::kill(pid_, number);
}

bool child_process::running() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : killed_by_signal + WTERMSIG(status);
  }
  return !status_;
}

std::optional<int> child_process::wait(std::chrono::milliseconds limit) {
  return eventually([this] { return !running(); }, limit) ? status_ : std::nullopt;
}

std::string child_process::output() const { return read_capture(stdout_); }

std::string child_process::errors() const { return read_capture(stderr_); }

void child_process::write_line(const std::string& line) const {
  const std::string bytes = line + '\n';
  checked(::send(stdin_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), "write to child");
}

std::string child_process::read_line() {
  while (unread_.find('\n') == std::string::npos) {
    std::array<char, 4 * kib> block{};
    if (!stdout_.readable_within(patience)) throw std::runtime_error("the child wrote no line");
    const ssize_t count = checked(::read(stdout_.get(), block.data(), block.size()), "read");
    if (count == 0) throw std::runtime_error("the child closed its stdout: " + errors());
    unread_.append(block.data(), static_cast<std::size_t>(count));
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

process_result run(const process_options& options) {
  child_process child(options);
  child.close_stdin();
  const std::optional<int> status = child.wait(60s);
  if (!status) throw std::runtime_error(options.command.front() + " did not end");
  return {.status = *status, .output = child.output(), .errors = child.errors()};
}

std::string run_tool(const std::vector<std::string>& command) {
  const process_result result = run({.command = command});
  if (result.status != 0) throw std::runtime_error(command.front() + " failed: " + result.errors);
  return result.output;
}

}  // namespace loopserve::testing
