#pragma once

#include <string>

#include "tests/support/child_process.hpp"
#include "tests/support/json.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::testing {

/// One tab of a headless Chromium that can reach only 127.0.0.1, driven by its DevTools protocol.
class browser {
 public:
  browser();
  browser(const browser&) = delete;
  browser& operator=(const browser&) = delete;
  ~browser();

  /// `parameters` is JSON. Throws if the command fails.
  flat_json call(const std::string& method, const std::string& parameters = "{}");
  /// The value of a JavaScript expression, which must not contain `"` or `\`.
  std::string evaluate(const std::string& expression);
  /// Uncaught exceptions, failed loads and breaches of the page's policy, so far.
  const std::string& complaints() const { return complaints_; }

 private:
  temp_dir profile_;
  child_process process_;
  std::string session_;
  std::string complaints_;
  int calls_ = 0;
};

}  // namespace loopserve::testing
