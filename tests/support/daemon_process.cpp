#include "tests/support/daemon_process.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>

#include <algorithm>
#include <stdexcept>

#include "tests/support/certificate.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/text.hpp"

namespace loopserve::testing {
namespace {

/// Fails harmlessly for an ordinary user, who has neither capability.
void obey_file_permissions() {
  ::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
  ::prctl(PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
}

process_options loopserve_command(const daemon_options& options) {
  process_options process{.command = options.launcher,
                          .environment = options.environment,
                          .pipe_stdout = options.pipe_stdout,
                          .before_exec = obey_file_permissions};
  process.command.emplace_back(LOOPSERVE_BINARY);
  process.command.insert(process.command.end(), options.arguments.begin(), options.arguments.end());
  return process;
}

daemon_options with_free_ports(daemon_options options) {
  for (const char* flag : {"--listen", "--admin-listen"}) {
    if (std::ranges::count(options.arguments, flag) == 0) {
      options.arguments.insert(options.arguments.end(), {flag, "127.0.0.1:0"});
    }
  }
  return options;
}

daemon_options with_certificate(daemon_options options) {
  if (!uses_tls(options.spoken) || std::ranges::count(options.arguments, "--tls-cert") != 0) {
    return options;
  }
  static const temp_dir folder;
  static const std::string both = [] {
    const certificate made = make_certificate();
    return folder.write("both.pem", made.pem + made.key_pem);
  }();
  options.arguments.insert(options.arguments.end(), {"--tls-cert", both, "--tls-key", both});
  return options;
}

}  // namespace

process_result run_loopserve(const daemon_options& options) {
  return run(loopserve_command(options));
}

daemon_process::daemon_process(const daemon_options& options)
    : child_process(loopserve_command(with_certificate(with_free_ports(options)))),
      spoken_(options.spoken) {}

std::uint16_t daemon_process::port() {
  if (port_ == 0) port_ = announced_port("serving ");
  return port_;
}

std::uint16_t daemon_process::admin_port() {
  if (admin_port_ == 0) admin_port_ = announced_port("admin on ");
  return admin_port_;
}

http_client daemon_process::connect(int receive_buffer) {
  return http_client(port(), spoken_, receive_buffer);
}

response daemon_process::get(const std::string& target, const header_list& headers) {
  return connect().get(target, headers);
}

response daemon_process::admin_get(const std::string& target) {
  return http_client(admin_port()).get(target);
}

scrape daemon_process::metrics() { return scrape(admin_get("/metrics").body); }

double daemon_process::metric(const std::string& name, const label_set& labels) {
  return metrics().value(name, labels);
}

double daemon_process::await_metric(double wanted, const std::string& name,
                                    const label_set& labels) {
  return eventually([&] { return metric(name, labels) == wanted; }) ? wanted : metric(name, labels);
}

bool daemon_process::logs(const std::string& text) const {
  return eventually([&] { return contains(errors(), text); });
}

std::uint16_t daemon_process::announced_port(const std::string& announcement) {
  const std::string origin = "://127.0.0.1:";
  std::uint16_t number = 0;
  const bool settled = eventually([&] {
    for (const std::string& line : lines_of(errors(), announcement)) {
      const auto found = line.find(origin);
      if (found == std::string::npos) continue;
      number = static_cast<std::uint16_t>(std::stoul(line.substr(found + origin.size())));
    }
    return number != 0 || !running();
  });
  if (!settled || number == 0) {
    throw std::runtime_error("the daemon never logged `" + announcement + "...`:\n" + errors());
  }
  return number;
}

}  // namespace loopserve::testing
