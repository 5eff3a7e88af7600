#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/posix.hpp"
#include "tests/support/wait.hpp"

namespace loopserve::testing {

struct process_options {
  std::vector<std::string> command;
  /// NAME=VALUE pairs added to our own environment, of which LOOPSERVE_* is not passed on.
  std::vector<std::string> environment;
  /// Send stdout to a pipe, which fills unless `read_line` drains it.
  bool pipe_stdout = false;
  /// Runs between fork and exec, so it may make system calls only.
  std::function<void()> before_exec;
};

/// A running program with its output captured. It is killed when this object is destroyed, or
/// when the thread that started it dies.
class child_process {
 public:
  explicit child_process(const process_options& options);
  ~child_process();
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  bool running();
  /// The exit status, or 128 plus the fatal signal. Empty if it still runs after `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit = patience);

  std::string output() const;
  std::string errors() const;

  void write_line(const std::string& line) const;
  void close_stdin() { stdin_.close(); }
  /// The next line of a piped stdout. Throws if none comes.
  std::string read_line();
  void close_stdout() { stdout_.close(); }

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  descriptor stdin_;
  descriptor stdout_;
  descriptor stderr_;
  std::string unread_;
};

struct process_result {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs a program to its end. Throws if that takes more than a minute.
process_result run(const process_options& options);

/// The same for a tool that must succeed. Returns its stdout.
std::string run_tool(const std::vector<std::string>& command);

}  // namespace loopserve::testing
