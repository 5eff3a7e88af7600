#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "config/command_line.hpp"
#include "server/ask.hpp"
#include "server/base/errors.hpp"
#include "server/check.hpp"
#include "server/daemon.hpp"
#include "server/log/escape.hpp"

namespace loopserve {
namespace {

constexpr int usage_status = 2;

/// Makes resident memory follow what is accounted for. With an arena for each thread, what the
/// cache frees in one is of no use to the thread that reads the next file. The threshold lies above
/// the largest cached file, and fixing it keeps the allocator from retaining encoders and listings.
void tune_allocator() {
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_MMAP_THRESHOLD, 320 * 1024);
  ::mallopt(M_TRIM_THRESHOLD, 2 * 1024 * 1024);
  ::mallopt(M_TOP_PAD, 1024 * 1024);
}

void prepare_process() {
  tune_allocator();

  // A standard stream that was left closed would otherwise be taken by a client's socket.
  // Writes to this stand-in fail, so the lines meant for the stream count as dropped.
  int fd = -1;
  do {
    fd = ::open("/dev/null", O_RDONLY);
  } while (fd >= 0 && fd <= STDERR_FILENO);
  if (fd >= 0) ::close(fd);

  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

int run_command(int argc, char** argv, char** envp) {
  const config::invocation asked = config::parse(argc, argv, envp);
  switch (asked.what) {
    case config::command::serve:
      prepare_process();
      serve(asked.values, [=] { return config::parse(argc, argv, envp).values; });
      break;
    case config::command::check:
      std::fputs((asked.text + check(asked.values)).c_str(), stdout);
      break;
    case config::command::print:
      std::fputs(asked.text.c_str(), stdout);
      break;
    case config::command::health:
      return ask_health(asked);
    case config::command::doctor:
      return ask_doctor(asked);
    case config::command::stalls:
      return ask_stalls(asked);
    case config::command::trace:
      return ask_trace(asked);
  }
  return EXIT_SUCCESS;
}

startup_error explained(const std::system_error& problem) {
  // Of the calls that throw, only the start of a thread fails this way.
  if (problem.code() != std::errc::resource_unavailable_try_again) {
    return startup_error{problem.what()};
  }
  return startup_error{
      "the system refused a thread; raise the limit on processes (ulimit -u, TasksMax, "
      "--pids-limit) or on address space (ulimit -v)"};
}

int complain(const std::exception& problem, int status) {
  std::fprintf(stderr, "loopserve: %s\n", log::one_line(problem.what()).c_str());
  return status;
}

}  // namespace
}  // namespace loopserve

int main(int argc, char** argv, char** envp) {
  try {
    return loopserve::run_command(argc, argv, envp);
  } catch (const loopserve::config::error& problem) {
    return loopserve::complain(problem, loopserve::usage_status);
  } catch (const std::system_error& problem) {
    return loopserve::complain(loopserve::explained(problem), EXIT_FAILURE);
  } catch (const std::exception& problem) {
    return loopserve::complain(problem, EXIT_FAILURE);
  }
}
