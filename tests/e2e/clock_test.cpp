#include <bit>
#include <ctime>

#include "tests/support/daemon_test.hpp"
#include "tests/support/json.hpp"

namespace loopserve::testing {
namespace {

class clock_step : public daemon_test {
 protected:
  static constexpr std::int64_t day = 86'400;

  void start_shifted(std::int64_t seconds) {
    control_.write("shift", "");
    step_to(seconds);
    launch({.arguments = {root().path()},
            .environment = {"LD_PRELOAD=" CLOCK_SHIFT_LIBRARY,
                            "CLOCK_SHIFT_FILE=" + (control_ / "shift").string(),
                            "ASAN_OPTIONS=verify_asan_link_order=0"}});
  }

  void step_to(std::int64_t seconds) const {
    const auto bytes = std::bit_cast<std::array<char, sizeof seconds>>(seconds);
    write_at(control_ / "shift", 0, {bytes.data(), bytes.size()});
  }

  /// How far the time in `text` is ahead of the real one.
  static double lead_of(const std::string& text, const char* format) {
    std::tm parts{};
    EXPECT_NE(::strptime(text.c_str(), format, &parts), nullptr) << text;
    return std::difftime(::timegm(&parts), std::time(nullptr));
  }

 private:
  temp_dir control_;
};

TEST_F(clock_step, moves_dates_and_no_timeout_or_duration) {
  write_settled("large", std::string(unbufferable_size, 'l'));
  root().write("page", "page");
  start_shifted(0);
  http_client idle = connect();
  http_client downloader = begin_download("/large");

  for (const std::int64_t shift : {day, -day}) {
    step_to(shift);
    // The root is checked by a timer, each second.
    const auto checks = [&] {
      return server().metric("loop_handler_calls_total", {{"handler", "root.check"}});
    };
    const double before = checks();
    ASSERT_TRUE(eventually([&] { return checks() > before; }));

    const std::string content = std::to_string(shift);
    root().write("page", content);
    const response reply = idle.get("/page", {{"User-Agent", "at " + content}});
    EXPECT_TRUE(delivers(reply, content));
    EXPECT_NEAR(lead_of(reply.header("date"), "%a, %d %b %Y %T"), static_cast<double>(shift), 60);
    const auto logged = [&] { return lines_of(server().output(), "at " + content); };
    ASSERT_TRUE(eventually([&] { return !logged().empty(); }));
    EXPECT_NEAR(lead_of(parse_json(logged().front()).at("time"), "%Y-%m-%dT%T"),
                static_cast<double>(shift), 60);
  }
  EXPECT_TRUE(finish_download(downloader).complete);
  EXPECT_EQ(server().admin_get("/healthz").status, 200);
  for (const char* total :
       {"http_request_duration_seconds_sum", "loop_phase_duration_seconds_sum"}) {
    EXPECT_THAT(server().metric(total), AllOf(Ge(0), Le(600))) << total;
  }
}

TEST_F(clock_step, backwards_does_not_make_an_old_copy_current) {
  set_mtime(root().write("page", "old"), std::time(nullptr) + day - 60);
  start_shifted(day);
  const header_list if_modified{{"If-Modified-Since", get("/page").header("last-modified")}};
  ASSERT_EQ(get("/page", if_modified).status, 304);

  step_to(0);
  root().replace("page", "new");
  EXPECT_TRUE(delivers(get("/page", if_modified), "new"));
}

}  // namespace
}  // namespace loopserve::testing
