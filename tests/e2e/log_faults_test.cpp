#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "tests/support/daemon_test.hpp"
#include "tests/support/json.hpp"

namespace loopserve::testing {
namespace {

class log_faults : public daemon_test {
 protected:
  void SetUp() override { root().write("page", "page"); }

  /// Starts the daemon behind a shell's redirections, on ports that it need not announce.
  void start_redirected(const std::string& redirections) {
    port_ = unused_port();
    do {
      admin_port_ = unused_port();
    } while (admin_port_ == port_);
    launch({.arguments = {root().path(), "--listen", "127.0.0.1:" + std::to_string(port_),
                          "--admin-listen", "127.0.0.1:" + std::to_string(admin_port_)},
            .launcher = {"sh", "-c", "exec \"$@\" " + redirections, "sh"}});
    ASSERT_TRUE(eventually([this] {
      return accepts_connections(admin_port_) &&
             http_client(admin_port_).get("/readyz").status == 200;
    }));
  }

  void request_page(int times) const {
    http_client client(port_);
    for (int i = 0; i < times; ++i) ASSERT_TRUE(delivers(client.get("/page"), "page"));
  }

  double dropped(const std::string& log) const {
    return scrape(http_client(admin_port_).get("/metrics").body)
        .value("log_dropped_lines_total", {{"log", log}});
  }

  /// To the daemon, a file at this size is like one on a full disk.
  void limit_file_size(rlim_t size) {
    const rlimit limit{.rlim_cur = size, .rlim_max = RLIM_INFINITY};
    checked(::prlimit(server().pid(), RLIMIT_FSIZE, &limit, nullptr), "prlimit");
  }

  /// Makes a named pipe, and returns its reading end.
  descriptor make_pipe() const {
    checked(::mkfifo(pipe_path().c_str(), S_IRUSR | S_IWUSR), "mkfifo");
    return open_file(pipe_path(), O_RDONLY | O_NONBLOCK);
  }
  std::string pipe_path() const { return root() / "pipe"; }

 private:
  std::uint16_t port_ = 0;
  std::uint16_t admin_port_ = 0;
};

TEST_F(log_faults, streams_that_are_closed_or_full_from_the_start_have_their_lines_counted) {
  for (const char* redirections : {">&- 2>&-", ">/dev/full 2>&1"}) {
    start_redirected(redirections);
    request_page(7);
    EXPECT_TRUE(eventually([&] { return dropped("access") == 7; })) << redirections;
    EXPECT_TRUE(eventually([&] { return dropped("daemon") >= 2; })) << redirections;
    stop();
  }
}

TEST_F(log_faults, a_file_that_fills_keeps_whole_lines_and_is_resumed) {
  start_redirected("");
  request_page(1);
  ASSERT_TRUE(eventually([&] { return !server().output().empty(); }));
  limit_file_size(server().output().size() * 7 / 2);
  request_page(9);
  EXPECT_TRUE(eventually([&] { return dropped("access") == 7; }));
  EXPECT_THAT(server().output(), ::testing::EndsWith("}\n"));

  ASSERT_TRUE(server().logs("serving "));
  limit_file_size(server().errors().size() + 10);
  server().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return dropped("daemon") >= 1; }));
  EXPECT_THAT(server().errors(), ::testing::EndsWith("\n"));

  limit_file_size(RLIM_INFINITY);
  request_page(2);
  stop();
  const std::vector<std::string> lines = lines_of(server().output());
  EXPECT_THAT(lines, SizeIs(5));
  for (const std::string& line : lines) EXPECT_EQ(parse_json(line).at("path"), "/page");
  EXPECT_THAT(server().errors(), HasSubstr("info stopped\n"));
}

TEST_F(log_faults, a_reader_that_leaves_can_be_replaced) {
  descriptor reader = make_pipe();
  start_redirected(">" + pipe_path());
  reader.close();
  request_page(5);
  EXPECT_TRUE(eventually([&] { return dropped("access") == 5; }));

  reader = open_file(pipe_path(), O_RDONLY | O_NONBLOCK);
  request_page(3);
  stop();
  std::string text(4 * kib, '\0');
  text.resize(
      static_cast<std::size_t>(checked(::read(reader.get(), text.data(), text.size()), "read")));
  EXPECT_THAT(lines_of(text, "/page"), SizeIs(3));
}

TEST_F(log_faults, a_blocked_stderr_holds_up_neither_service_nor_the_access_log_nor_exit) {
  const descriptor reader = make_pipe();
  const int capacity = checked(::fcntl(reader.get(), F_GETPIPE_SZ), "F_GETPIPE_SZ");
  write_all(open_file(pipe_path(), O_WRONLY),
            std::string(static_cast<std::size_t>(capacity), '\n'));
  start_redirected("2>" + pipe_path());
  request_page(3);
  stop();
  EXPECT_THAT(lines_of(server().output()), SizeIs(3));
}

TEST_F(log_faults, a_reader_that_is_behind_at_exit_gets_every_line) {
  launch({.arguments = {root().path()}, .pipe_stdout = true});
  constexpr int more_than_a_pipe_holds = 500;
  {
    http_client client = connect();
    for (int i = 0; i < more_than_a_pipe_holds; ++i) client.get("/page");
  }
  server().signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return !accepts_connections(server().admin_port()); }));
  for (int i = 0; i < more_than_a_pipe_holds; ++i) {
    ASSERT_EQ(parse_json(server().read_line()).at("path"), "/page");
  }
  EXPECT_EQ(server().wait(), 0);
}

}  // namespace
}  // namespace loopserve::testing
