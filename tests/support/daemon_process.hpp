#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/child_process.hpp"
#include "tests/support/http_client.hpp"
#include "tests/support/scrape.hpp"

namespace loopserve::testing {

struct daemon_options {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  /// A command that prepares something, then execs the words that follow it.
  std::vector<std::string> launcher;
  bool pipe_stdout = false;
  /// For TLS, a certificate is made unless the arguments name one.
  protocol spoken = protocol_under_test();
};

/// Runs the real binary with exactly these arguments, to its end.
process_result run_loopserve(const daemon_options& options);

/// The real binary, serving. Listeners that the arguments leave open get free loopback ports. File
/// permissions bind it even when root runs the tests.
class daemon_process : public child_process {
 public:
  explicit daemon_process(const daemon_options& options);

  /// Each waits for the daemon to announce its listener, and throws if it does not.
  std::uint16_t port();
  std::uint16_t admin_port();

  http_client connect(int receive_buffer = 0);
  /// One request on a new connection.
  response get(const std::string& target, const header_list& headers = {});
  response admin_get(const std::string& target);

  scrape metrics();
  double metric(const std::string& name, const label_set& labels = {});
  /// Waits for a metric to have exactly that value, and returns the last one seen.
  double await_metric(double wanted, const std::string& name, const label_set& labels = {});
  /// Waits for the daemon's own log to contain the text.
  [[nodiscard]] bool logs(const std::string& text) const;

 private:
  std::uint16_t announced_port(const std::string& announcement);

  protocol spoken_;
  std::uint16_t port_ = 0;
  std::uint16_t admin_port_ = 0;
};

}  // namespace loopserve::testing
