#pragma once

namespace loopserve {

/// Tells whoever waits for something to ask for it again. Waking only schedules, so it is safe at
/// any point on the loop, and harmless when there turns out to be nothing new.
class waker {
 public:
  virtual void wake() = 0;

 protected:
  ~waker() = default;
};

}  // namespace loopserve
