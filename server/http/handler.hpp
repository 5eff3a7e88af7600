#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "server/base/waker.hpp"
#include "server/http/request.hpp"
#include "server/http/response.hpp"

namespace loopserve::http {

/// A response that is not ready yet. Destroying it cancels the work behind it.
class pending_response {
 public:
  virtual ~pending_response() = default;

  /// Given the same request as the handler was. Empty until the waker has been woken.
  virtual std::optional<response> poll(const request& asked) = 0;
  /// What it has waited for so far.
  virtual storage_time time() const = 0;
  /// Of the answers that it has been given, and that nothing else counts.
  virtual std::size_t memory() const { return 0; }
};

using reply = std::variant<response, std::unique_ptr<pending_response>>;

/// Turns requests into responses, knowing nothing of the protocol that carries them.
class handler {
 public:
  virtual ~handler() = default;

  /// Called once a turn: after its requests were read, and before any is answered.
  virtual void begin_answers() {}

  /// `wake` outlives the reply. The reply to a GET or HEAD may be discarded and asked for again.
  virtual reply handle(const request& asked, waker& wake) = 0;
};

}  // namespace loopserve::http
