#include "server/check.hpp"

#include <future>
#include <thread>

#include "server/admin/token_file.hpp"
#include "server/base/errors.hpp"
#include "server/shares.hpp"
#include "server/site_settings.hpp"
#include "server/storage/root.hpp"
#include "server/storage_settings.hpp"
#include "server/transport/tls_context.hpp"

namespace loopserve {
namespace {

void check_certificate(const transport::tls_files& files) {
  const transport::tls_context context{files, transport::read_tls_pair(files)};
  if (const std::string problem = context.date_problem(http::current_date()); !problem.empty()) {
    throw startup_error{"--tls-cert " + files.certificate.string() + ": " + problem};
  }
}

void check_folder(const std::string& root, const config::settings& settings) {
  std::packaged_task<int()> attempt{[root] { return storage::try_root(root); }};
  std::future<int> outcome = attempt.get_future();
  std::thread{std::move(attempt)}.detach();
  if (outcome.wait_for(settings.disk_timeout) != std::future_status::ready) {
    throw startup_error{root + " is not answering; check the volume that holds it"};
  }
  if (const int error = outcome.get()) {
    throw startup_error{storage::explain_root_error(root, error)};
  }
}

}  // namespace

std::string check(const config::settings& settings) {
  admin::read_token(settings.admin_token_file);
  site_rules_from(settings);
  if (!settings.tls_cert.empty()) check_certificate({settings.tls_cert, settings.tls_key});
  check_folder(absolute_root(settings), settings);
  for (const std::string& folder : link_targets(settings)) check_folder(folder, settings);

  const shares limits{settings, allowance::of_this_process()};
  std::string notes = "# limits: " + limits.describe() + '\n';
  for (const std::string& warning : limits.warnings) notes += "# warning: " + warning + '\n';
  return notes;
}

}  // namespace loopserve
