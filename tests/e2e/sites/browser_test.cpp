#include "tests/support/browser.hpp"

#include "tests/e2e/sites/site_test.hpp"

namespace loopserve::testing {
namespace {

class chromium : public site_test {
 protected:
  void visit(const std::string& path) {
    tab.call("Page.navigate", R"({"url":")" + url(path) + "\"}");
  }

  ::testing::AssertionResult title_becomes(const std::string& wanted) {
    std::string title;
    const bool became =
        eventually([&] { return (title = tab.evaluate("document.title")) == wanted; });
    return ::testing::AssertionResult(became) << "the title is " << title << tab.complaints();
  }

  /// A minute at one frame a second: noise for bulk, below a band that is white only at 0:50.
  void write_film() const {
    constexpr std::size_t pixels = std::size_t{160} * 120;
    std::string frames;
    for (std::uint64_t second = 0; second < 60; ++second) {
      frames.append(pixels / 2, second == 50 ? '\xeb' : '\x10');
      frames.append(random_bytes(pixels / 2, second + 1)).append(pixels / 2, '\x80');
    }
    run_tool({"vpxenc", "--quiet", "--disable-warning-prompt", "--codec=vp8", "--rt", "--i420",
              "--width=160", "--height=120", "--fps=1/1", "--kf-max-dist=0", "--max-q=4",
              "--min-q=0", "-o", root() / "film.webm", outside().write("frames", frames)});
  }

  browser tab;
};

TEST_F(chromium, loads_an_app_on_a_deep_link_and_sees_the_next_release) {
  const auto release = [this](const std::string& hash) {
    root().write("assets/app." + hash + ".js",
                 "import {show} from './lib.mjs'; show('" + hash + "');");
    root().replace("index.html",
                   "<!doctype html><link rel=icon href=data:,>"
                   "<script type=module src=/assets/app." +
                       hash + ".js></script>");
  };
  root().write("assets/lib.mjs",
               "export const show = hash => { document.title = hash + location.pathname; };\n//" +
                   std::string(4 * kib, '-'));
  release("3f9a");
  start({"--spa", "--immutable", "/assets/*"});
  visit("/users/ada.lovelace");
  EXPECT_TRUE(title_becomes("3f9a/users/ada.lovelace"));
  release("77c1");
  visit("/users/ada.lovelace");
  EXPECT_TRUE(title_becomes("77c1/users/ada.lovelace"));
  EXPECT_EQ(tab.complaints(), "");
}

TEST_F(chromium, seeks_in_a_video) {
  write_film();
  root().write("index.html", R"(<!doctype html><video src=film.webm muted></video><script>
    const video = document.querySelector('video');
    const canvas = document.createElement('canvas').getContext('2d');
    video.onloadeddata = () => { video.currentTime = 50.5; };
    setInterval(() => {
      canvas.drawImage(video, 0, 0);
      const white = canvas.getImageData(10, 10, 1, 1).data[0] > 200;
      document.title = video.currentTime + (white ? ' white' : ' black');
    }, 20);</script>)");
  start({"--access-log", "combined"});
  visit("/");
  EXPECT_TRUE(title_becomes("50.5 white"));
  EXPECT_TRUE(eventually([&] { return contains(server().output(), "film.webm HTTP/1.1\" 206"); }));
}

}  // namespace
}  // namespace loopserve::testing
