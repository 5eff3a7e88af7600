// The loop runs on the process's main thread, so tracing that one thread shows all that it does.

#include <csignal>

#include "tests/e2e/privileged/frozen_thread.hpp"
#include "tests/e2e/privileged/volume_test.hpp"
#include "tests/support/background_load.hpp"
#include "tests/support/process_facts.hpp"

namespace loopserve::testing {
namespace {

/// Judges a line of `strace -y`, which prints a descriptor as `3</path>` or `4<socket:[5]>`.
/// A call is suspect unless it is known to be harmless.
bool may_wait_on_storage(const std::string& line) {
  // clang-format off
  static const std::set<std::string> harmless_without_a_file{
      "accept", "accept4", "recvfrom", "recvmsg", "sendto", "sendmsg", "shutdown",
      "getpeername", "getsockname", "getsockopt", "setsockopt",
      "read", "write", "writev", "close", "dup", "fcntl", "ioctl", "pipe2",
      "epoll_ctl", "epoll_wait", "epoll_pwait", "epoll_pwait2", "timerfd_settime",
      "brk", "madvise", "mmap", "mprotect", "mremap", "munmap",
      "clone", "clone3", "futex", "rt_sigreturn", "sched_yield", "sched_getaffinity", "restart_syscall",
      "rt_sigaction", "rt_sigprocmask", "clock_gettime", "getpid", "gettid", "getrandom"};
  // clang-format on
  // glibc's malloc reads this once, on whichever thread first shrinks a heap.
  if (contains(line, "</proc/sys/vm/overcommit_memory>")) return false;
  return contains(line, "</") || !harmless_without_a_file.contains(line.substr(0, line.find('(')));
}

TEST(trace_judge, tells_files_from_sockets) {
  EXPECT_FALSE(may_wait_on_storage("close(9<socket:[41]>) = 0"));
  EXPECT_FALSE(may_wait_on_storage("read(7<anon_inode:inotify>, \"\"..., 4096) = 32"));
  EXPECT_TRUE(may_wait_on_storage("close(9</srv/a>) = 0"));
  EXPECT_TRUE(may_wait_on_storage("write(1</memfd:output>(deleted), \"\"..., 80) = 80"));
  EXPECT_TRUE(may_wait_on_storage("inotify_add_watch(7<anon_inode:inotify>, \"a\", 2) = 1"));
}

class loop_thread : public volume_test {
 protected:
  /// Hits, misses, both ways of streaming, errors, changes and clients that leave.
  void run_mixed_load(volume_controller& volume) {
    background_load load(server().port(), {"/hot", "/settled", "/recent", "/link", "/docs",
                                           "/docs/", "/missing", "/volume/large"});
    for (const std::string& name : write_spread(volume.backing(), 30)) {
      EXPECT_TRUE(delivers(get("/volume/" + name), name));
      root().write("changing/" + name, name);
      EXPECT_TRUE(delivers(get("/changing/" + name), name));
      std::filesystem::remove_all(root() / "changing");
      EXPECT_EQ(get("/settled", {{"Range", "bytes=5-"}}).status, 206);
      EXPECT_EQ(get("/settled", {{"If-None-Match", "*"}}).status, 304);
      EXPECT_EQ(get("/%zz").status, 400);
      begin_download("/huge");
    }
    volume.fail("open", EIO, "/failing");
    EXPECT_EQ(get("/volume/failing").status, 500);
    volume.hang("open", "/hanging");
    EXPECT_EQ(get("/volume/hanging").status, 503);
    volume.heal();
    EXPECT_THAT(load.finish(), IsEmpty());
    EXPECT_EQ(server().await_metric(0, "http_connections"), 0);
  }
};

TEST_F(loop_thread, makes_no_call_that_can_wait_on_storage) {
  volume_controller& volume = mount("volume");
  for (const char* name : {"large", "failing", "hanging"}) {
    volume.backing().write(name, random_bytes(streamed_size));
  }
  root().write("hot", "hot");
  root().write("docs/index.html", "index");
  root().write("recent", random_bytes(streamed_size));
  write_settled("settled", random_bytes(streamed_size));
  write_settled("huge", random_bytes(unbufferable_size));
  root().link("link", root() / "hot");
  start({"--access-log", "json", "--disk-timeout", "2s", "--cache-size", "16KiB"});

  const temp_dir scratch;
  child_process strace({.command = {"strace", "-y", "-s", "0", "-e", "signal=none", "-o",
                                    scratch / "trace", "-p", std::to_string(server().pid())}});
  ASSERT_TRUE(eventually([&] { return is_traced(server().pid()); })) << strace.errors();
  run_mixed_load(volume);
  strace.signal(SIGINT);
  ASSERT_NE(strace.wait(), std::nullopt);

  const std::string trace = read_file(scratch / "trace");
  ASSERT_GT(lines_of(trace, "accept").size(), 100U) << "this is not the loop's thread";
  std::vector<std::string> suspects = lines_of(trace);
  std::erase_if(suspects, std::not_fn(may_wait_on_storage));
  EXPECT_THAT(suspects, IsEmpty());
}

TEST_F(loop_thread, can_be_stuck_while_the_admin_port_answers) {
  root().write("page", "page");
  start();
  http_client client = connect();
  client.get("/page");
  {
    const frozen_thread loop(server().pid());
    client.send({.target = "/page"});
    const double turns = server().metric("loop_iterations_total");
    EXPECT_FALSE(client.answered_within(300ms));
    EXPECT_EQ(server().metric("loop_iterations_total"), turns);
    EXPECT_THAT(server().admin_get("/healthz").status, AnyOf(200, 503));
  }
  EXPECT_TRUE(delivers(client.receive(), "page"));
}

}  // namespace
}  // namespace loopserve::testing
