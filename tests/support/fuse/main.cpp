// A read-only FUSE view of a folder whose calls can be delayed, hung and failed at run time.
//
//   fault_volume BACKING MOUNT_POINT [--attr-timeout S] [--entry-timeout S] [--keep-cache]
//
// The timeouts say how long the kernel may cache attributes and names (default 1 s). With
// --keep-cache it keeps a file's pages from one open to the next. A change made in BACKING is what
// another host's write is to an NFS client: nothing announces it.
//
// The program prints `ready` once mounted. It then takes one command a line on stdin, and answers
// each on stdout with `ok` or `error REASON`:
//
//   delay OPS MS [GLOB]     sleep MS milliseconds in each call; the delays that match add up
//   hang OPS [GLOB]         hold each call until `release` or `clear`
//   fail OPS ERRNO [GLOB]   fail each call; ERRNO is a name such as EIO, or a number
//   release                 remove the hangs and let the held calls go on
//   clear                   remove every fault
//   counts [GLOB]           reply `ok lookup=N getattr=N ... bytes_read=N held=N`
//   reset                   zero the counts, but for `held`: the calls hanging now
//
// OPS is `all`, or some of lookup, getattr, readlink, open, read, flush, release, opendir, readdir
// and statfs, joined by commas. GLOB is the rest of the line, matched against the path within the
// volume, such as `/docs/a.txt`; its `*` matches slashes too.
//
// When stdin closes, or on SIGTERM or SIGINT, it releases every call, unmounts and exits.

#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/fuse/commands.hpp"
#include "tests/support/fuse/passthrough.hpp"

namespace loopserve::fault_volume {
namespace {

/// Every delayed or hung call occupies a thread.
constexpr unsigned max_threads = 2048;

volume_options parse_arguments(const std::vector<std::string>& arguments) {
  volume_options options;
  std::vector<std::string> folders;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool has_value = i + 1 < arguments.size();
    if (arguments[i] == "--keep-cache") {
      options.keep_cache = true;
    } else if (arguments[i] == "--attr-timeout" && has_value) {
      options.attr_timeout = std::stod(arguments[++i]);
    } else if (arguments[i] == "--entry-timeout" && has_value) {
      options.entry_timeout = std::stod(arguments[++i]);
    } else {
      folders.push_back(arguments[i]);
    }
  }
  if (folders.size() != 2) {
    throw std::invalid_argument(
        "expected BACKING MOUNT_POINT [--attr-timeout S] [--entry-timeout S] [--keep-cache]");
  }
  options.backing = std::filesystem::canonical(folders[0]);
  options.mount_point = std::filesystem::canonical(folders[1]);
  return options;
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

fuse_session* mount(passthrough& volume, const std::string& mount_point) {
  fuse_args arguments = FUSE_ARGS_INIT(0, nullptr);
  fuse_opt_add_arg(&arguments, "fault_volume");
  fuse_opt_add_arg(&arguments, "-oro,fsname=fault_volume");
  // Servers started by root often hand their work to another user.
  if (::geteuid() == 0) fuse_opt_add_arg(&arguments, "-oallow_other");

  const fuse_lowlevel_ops operations = passthrough::operations();
  fuse_session* session = fuse_session_new(&arguments, &operations, sizeof operations, &volume);
  fuse_opt_free_args(&arguments);
  if (session == nullptr || fuse_session_mount(session, mount_point.c_str()) != 0) {
    throw std::runtime_error("cannot mount " + mount_point + ": FUSE needs /dev/fuse and root");
  }
  return session;
}

void serve(fuse_session* session) {
  fuse_loop_config* config = fuse_loop_cfg_create();
  fuse_loop_cfg_set_max_threads(config, max_threads);
  fuse_session_loop_mt(session, config);
  fuse_loop_cfg_destroy(config);
}

/// Makes a signal end the command loop as the end of input does, whichever way they interleave.
void close_stdin_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { ::close(STDIN_FILENO); };
  ::sigaction(SIGTERM, &action, nullptr);
  ::sigaction(SIGINT, &action, nullptr);
  action.sa_handler = SIG_IGN;
  ::sigaction(SIGPIPE, &action, nullptr);
}

[[noreturn]] void run(const volume_options& options) {
  raise_descriptor_limit();
  close_stdin_on_signals();
  fault_table faults;
  passthrough volume(options, faults);
  fuse_session* session = mount(volume, options.mount_point);
  std::thread(serve, session).detach();

  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << execute(faults, line) << '\n' << std::flush;
  }

  faults.clear();
  // libfuse closes the device under the workers' feet, so it is left only the case that needs its
  // setuid helper.
  if (::umount2(options.mount_point.c_str(), MNT_DETACH) != 0) fuse_session_unmount(session);
  // The session lasts while anyone has a file open on it. Exiting ends it regardless.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace loopserve::fault_volume

int main(int argc, char** argv) {
  try {
    loopserve::fault_volume::run(loopserve::fault_volume::parse_arguments({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << "fault_volume: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
