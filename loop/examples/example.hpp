#pragma once

#include <iostream>
#include <string>
#include <vector>

#include <loopserve/loop.hpp>
#include <loopserve/narrator.hpp>

/// The examples' command line. With --step, the loop narrates what it does.
class example {
 public:
  example(int argc, char** argv) : arguments_(argv + 1, argv + argc) {
    step_ = std::erase(arguments_, "--step") != 0;
  }

  loopserve::loop_options options() {
    if (!step_) return {};
    // Without the usual wake-up ten times a second, every turn shown has a cause.
    return {.observer = &narrator_, .max_sleep = std::chrono::hours{1}};
  }

  std::string argument_or(const std::string& fallback) const {
    return arguments_.empty() ? fallback : arguments_.front();
  }

 private:
  std::vector<std::string> arguments_;
  loopserve::narrator narrator_{std::cout};
  bool step_ = false;
};
