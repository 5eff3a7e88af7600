#include "tests/e2e/diagnosis/asking.hpp"
#include "tests/support/browser.hpp"

namespace loopserve::testing {
namespace {

class live_page : public daemon_test {
 protected:
  ::testing::AssertionResult shows(const std::string& selector, const std::string& wanted) {
    std::string text;
    const bool shown = eventually([&] {
      text = tab.evaluate("document.querySelector('" + selector + "').textContent");
      return contains(text, wanted);
    });
    return ::testing::AssertionResult(shown) << selector << " reads: " << text << tab.complaints();
  }

  std::string background_in(const std::string& scheme) {
    tab.call("Emulation.setEmulatedMedia",
             R"({"features":[{"name":"prefers-color-scheme","value":")" + scheme + "\"}]}");
    return tab.evaluate("getComputedStyle(document.body).backgroundColor");
  }

  browser tab;
};

// One test, since starting the browser is most of its time.
TEST_F(live_page, follows_the_daemon_from_healthy_to_stalled_to_gone) {
  start({"--drills"});
  get("/<img/src=x>?secret=1");
  const std::string origin = "http://127.0.0.1:" + std::to_string(server().admin_port());
  tab.call("Page.navigate", R"({"url":")" + origin + "/\"}");

  ASSERT_TRUE(shows("#doctor", "All is well"));
  for (const char* phase : {"timers", "pending", "idle", "poll", "check", "close"}) {
    EXPECT_TRUE(shows("#ring", phase));
  }
  EXPECT_TRUE(shows("#charts", "Lag"));
  EXPECT_TRUE(shows("#requests", "GET /<img/src=x>"));
  EXPECT_EQ(tab.evaluate("document.images.length"), "0");
  EXPECT_THAT(tab.evaluate("document.body.textContent"),
              AllOf(Not(HasSubstr("secret")), Not(HasSubstr("NaN")), Not(HasSubstr("undefined"))));
  EXPECT_NE(background_in("light"), background_in("dark"));

  tab.evaluate("document.querySelector('button[value=sleep]').click()");
  EXPECT_TRUE(shows("#stalls", "sleep_for_drill"));

  post_drill(server(), "kind=sleep&phase=poll&ms=10000");
  EXPECT_TRUE(shows("#banner", "The loop has been stalled for"));
  EXPECT_TRUE(shows("#stalls", "still going on"));
  EXPECT_TRUE(shows("#doctor", "The loop stood still"));
  EXPECT_EQ(tab.complaints(), "");
  EXPECT_EQ(tab.evaluate("performance.getEntriesByType('resource').every(each => "
                         "each.name.startsWith(location.origin))"),
            "true");

  // Its successor has another port.
  launch({.arguments = {root().path()}});
  server().port();
  EXPECT_TRUE(shows("#banner", "The daemon is not answering"));
  EXPECT_EQ(tab.evaluate("document.querySelector('#banner').hidden"), "false");
}

}  // namespace
}  // namespace loopserve::testing
