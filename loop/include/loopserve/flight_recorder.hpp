#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <loopserve/time.hpp>

namespace loopserve {

class loop;

struct flight_recorder_options {
  /// Callbacks and sleeps to remember, at 32 bytes each; and pool jobs, at 144.
  std::size_t events = 4096;
  std::size_t jobs = 512;
  /// What happened around a stall of this length goes to a second store of the same size, which
  /// only later stalls overwrite. Each stall takes up to a quarter of it.
  duration stall_threshold = std::chrono::milliseconds{25};
};

/// Remembers the loop's latest callbacks and pool jobs.
///
/// Make and destroy it on the loop's thread, or while the loop is not running; it must not outlive
/// the loop.
class flight_recorder {
 public:
  explicit flight_recorder(loop& recorded, flight_recorder_options options = {});
  flight_recorder(const flight_recorder&) = delete;
  flight_recorder& operator=(const flight_recorder&) = delete;
  ~flight_recorder();

  /// Chrome trace JSON, for ui.perfetto.dev. Works on any thread, and never waits for the loop.
  std::string chrome_trace() const;

 private:
  class tape;
  std::unique_ptr<tape> tape_;
};

}  // namespace loopserve
