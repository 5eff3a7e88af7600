#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <loopserve/text.hpp>
#include <loopserve/throttling.hpp>

#include "config/error.hpp"
#include "config/memory_limit.hpp"
#include "config/render.hpp"
#include "config/sources.hpp"
#include "server/base/errors.hpp"
#include "server/http/target.hpp"
#include "server/site/rules.hpp"
#include "server/storage/mounts.hpp"
#include "tests/fuzz/parsers/subjects.hpp"
#include "tests/support/temp_dir.hpp"

namespace loopserve::fuzz {
namespace {

std::string path_of(const unique_fd& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

/// A file that has a path but never touches a disk.
class memory_file {
 public:
  std::string path() const { return path_of(file_); }

  /// Returns the path.
  std::string fill(std::string_view text) const {
    require(::ftruncate(file_.get(), 0) == 0 &&
                ::pwrite(file_.get(), text.data(), text.size(), 0) == std::ssize(text),
            "a file in memory can be written");
    return path();
  }

 private:
  unique_fd file_{::memfd_create("input", MFD_CLOEXEC)};
};

void require_one_line(const std::exception& refusal) {
  const std::string_view message = refusal.what();
  require(!message.empty() && !contains_any(message, "\r\n"), "a refusal is one line");
}

bool fits_a_header(std::string_view text) { return !contains_any(text, {"\r\n\0", 3}); }

config::settings read_settings(std::string_view toml) {
  static const memory_file file;
  config::settings values;
  for (const config::assignment& each : config::read_file(file.fill(toml), values.rules)) {
    each.row->value.set(values, each.text, each.folder);
  }
  return values;
}

/// Whatever rules were accepted, no request can turn them into a bad header.
void apply_rules(const config::site_rules& written, std::string_view target) {
  const auto rules = std::make_shared<site::rules>();
  for (const auto& [glob, headers] : written.headers) rules->headers.push_back({glob, headers});
  for (const auto& [from, to, status] : written.redirects) {
    rules->redirects.push_back({from, to, status});
  }
  std::string scratch;
  std::string_view problem;
  const auto path = http::checked_path::parse(target, scratch, problem);
  if (!path) return;

  http::header_list list;
  site::apply_header_rules(rules, path->text(), site::caching::by_rules, list);
  for (const http::header& each : list.general) {
    require(!each.name.empty() && !contains_any(each.name, ": ") && fits_a_header(each.name) &&
                fits_a_header(each.value),
            "a rule's header is well formed");
  }
  const auto redirect = site::find_redirect(*rules, path->text(), "?q");
  if (!redirect) return;
  const auto& headers = redirect->headers->general;
  const auto location = std::ranges::find(headers, "Location", &http::header::name);
  require(location != headers.end() && fits_a_header(location->value), "a redirect has a Location");
  const auto names_a_host = [](const auto& rule) { return rule.to.starts_with("//"); };
  require(
      !location->value.starts_with("//") || std::ranges::any_of(written.redirects, names_a_host),
      "a request cannot turn a redirect to another host");
}

/// Stands in for /proc and /sys.
class cgroup_tree {
 public:
  cgroup_tree() {
    for (const auto& [name, file] : {std::pair{"proc/self/cgroup", &membership},
                                     {"proc/self/mountinfo", &mountinfo},
                                     {"sys/fs/cgroup/a/memory.max", &limit},
                                     {"sys/fs/cgroup/memory/memory.limit_in_bytes", &limit},
                                     {"sys/fs/cgroup/a/cpu.max", &limit},
                                     {"sys/fs/cgroup/cpu.cfs_quota_us", &limit},
                                     {"sys/fs/cgroup/a/cpu.stat", &statistics},
                                     {"sys/fs/cgroup/cpu.stat", &statistics}}) {
      std::filesystem::create_directories((folder_ / name).parent_path());
      folder_.link(name, file->path());
    }
  }

  /// The same in every run, unlike the folder's name.
  std::string root() const { return path_of(opened_); }

  /// With each absolute path moved into the tree.
  std::string confine(std::string_view text) const {
    std::string confined;
    for (const char each : text) {
      const bool starts_word = confined.empty() || contains(": \t\n\v\f\r", {&confined.back(), 1});
      if (each == '/' && starts_word) confined += root();
      confined += each;
    }
    return confined;
  }

  memory_file membership;
  memory_file mountinfo;
  memory_file limit;
  memory_file statistics;

 private:
  testing::temp_dir folder_;
  unique_fd opened_{::open(folder_.path().c_str(), O_PATH | O_CLOEXEC)};
};

}  // namespace

void test_setting(input bytes) {
  const std::string_view key = bytes.until("=");
  const config::setting* row = config::find_setting(key);
  if (row == nullptr) row = config::nearest_setting(key);
  if (row == nullptr) return;
  config::settings values;
  try {
    row->value.set(values, bytes.rest(), {});
  } catch (const config::error& refusal) {
    return require_one_line(refusal);
  }
  const std::string written = row->value.get(values);
  config::settings again;
  row->value.set(again, written, {});
  require(row->value.get(again) == written, "a value reads back as written");
  require(std::ranges::all_of(values.cors, fits_a_header), "an origin fits in a header");
}

void test_config_file(input bytes) {
  const std::string_view target = bytes.line();
  config::settings values;
  try {
    values = read_settings(bytes.rest());
  } catch (const config::error& refusal) {
    return require_one_line(refusal);
  }
  apply_rules(values.rules, target);
  const std::string written = config::render_toml(values, {});
  require(read_settings(written).rules == values.rules, "rules read back as `check` prints them");
}

void test_password_file(input bytes) {
  static const memory_file file;
  site::password_table users;
  try {
    users = site::read_password_file(file.fill(bytes.rest()));
  } catch (const startup_error& refusal) {
    return require_one_line(refusal);
  }
  require(!users.empty(), "a table has a user");
  std::string written = "# users\n";
  for (const auto& [user, hash] : users) {
    require(!user.empty() && hash.size() >= 4 && !contains_any(user + hash, {":\r\n\0", 4}),
            "a user has a name and a hash");
    written += fmt::format("{}:{}\n", user, hash);
  }
  require(site::read_password_file(file.fill(written)) == users, "users read back as written");
}

void test_mount_table(input bytes) {
  const std::string path = '/' + std::string{bytes.line()};
  const storage::mount_table table{bytes.rest()};
  require(storage::is_within(path, table.find(path).point), "a path is within its mount");
  for (const std::string& name : table.names_mounted_in(path)) {
    require(!contains(name, "/"), "what is mounted in a folder is directly in it");
  }

  std::string escaped;
  for (const char each : path) {
    escaped +=
        contains(" \t\n\\", {&each, 1}) ? fmt::format("\\{:03o}", int{each}) : std::string{each};
  }
  const storage::mount_table longer{std::string{bytes.rest()} + "\n1 0 0:1 / " + escaped +
                                    " rw - newest none rw"};
  require(longer.find(path).point == path && longer.find(path).type == "newest",
          "the latest mount on a path hides the others");
}

void test_cgroups(input bytes) {
  static const cgroup_tree tree;
  if (contains(bytes.rest(), "..")) return;  // which would lead out of the tree
  const std::string_view membership = bytes.until("|");
  const std::string_view limit = bytes.until("|");
  tree.limit.fill(limit);
  tree.statistics.fill(bytes.until("|"));
  tree.mountinfo.fill(tree.confine(bytes.rest()));
  const bool has_number = contains_any(limit, "0123456789");

  tree.membership.fill(membership);
  require(has_number || !config::cgroup_memory_limit(tree.root()), "a limit comes from a number");

  tree.membership.fill(tree.confine(membership));
  const cpu_throttling found = throttling_reader{tree.root() + "/proc/self"}.read();
  require(found.quota ? has_number : found.periods == 0, "throttling comes with a quota");
}

}  // namespace loopserve::fuzz
