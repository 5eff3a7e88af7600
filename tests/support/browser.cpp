#include "tests/support/browser.hpp"

#include <stdexcept>

namespace loopserve::testing {
namespace {

// Chromium reads descriptor 3 and writes descriptor 4, and ends each message with a NUL.
constexpr const char* chromium_on_lines = R"(
  exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-first-run \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --remote-debugging-pipe --user-data-dir="$HOME/profile" \
    3< <(stdbuf -o0 tr '\n' '\0') 4> >(stdbuf -o0 tr '\0' '\n') >&2)";

}  // namespace

browser::browser()
    : process_(
          {.command = {"env", "HOME=" + profile_.path().string(), "bash", "-c", chromium_on_lines},
           .pipe_stdout = true}) {
  const std::string tab =
      call("Target.createTarget", R"({"url":"about:blank"})").at("result.targetId");
  session_ = call("Target.attachToTarget", R"({"flatten":true,"targetId":")" + tab + "\"}")
                 .at("result.sessionId");
  call("Runtime.enable");
  call("Log.enable");
}

browser::~browser() {
  process_.close_stdin();
  process_.wait();
}

flat_json browser::call(const std::string& method, const std::string& parameters) {
  const std::string id = std::to_string(++calls_);
  const std::string session = session_.empty() ? "" : R"(,"sessionId":")" + session_ + '"';
  process_.write_line(R"({"id":)" + id + session + R"(,"method":")" + method + R"(","params":)" +
                      parameters + '}');
  for (;;) {
    const std::string line = process_.read_line();
    flat_json message = parse_json(line);
    if (message["method"] == "Runtime.exceptionThrown" ||
        message["params.entry.level"] == "error") {
      complaints_ += line + '\n';
    }
    if (message["id"] != id) continue;
    if (message.contains("error.message")) throw std::runtime_error(line);
    return message;
  }
}

std::string browser::evaluate(const std::string& expression) {
  return call("Runtime.evaluate", R"({"expression":")" + expression + "\"}")["result.result.value"];
}

}  // namespace loopserve::testing
