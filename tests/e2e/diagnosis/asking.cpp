#include "tests/e2e/diagnosis/asking.hpp"

#include <algorithm>
#include <stdexcept>

namespace loopserve::testing {
namespace {

flat_json first_with(const std::vector<flat_json>& objects, const std::string& field,
                     const std::string& value) {
  for (const flat_json& each : objects) {
    if (each.at(field) == value) return each;
  }
  return {};
}

flat_json finding_of(daemon_process& daemon, const std::string& kind) {
  return first_with(listed_at(daemon, "/debug/doctor?format=json", "findings"), "kind", kind);
}

}  // namespace

std::vector<flat_json> listed_at(daemon_process& daemon, const std::string& target,
                                 const std::string& key) {
  std::vector<flat_json> objects;
  for (const auto& [path, value] : parse_json(daemon.admin_get(target).body)) {
    if (!path.starts_with(key + '.')) continue;
    const std::string rest = path.substr(key.size() + 1);
    const std::size_t index = std::stoul(rest);
    objects.resize(std::max(objects.size(), index + 1));
    objects[index][rest.substr(rest.find('.') + 1)] = value;
  }
  return objects;
}

std::vector<flat_json> stalls_of(daemon_process& daemon) {
  return listed_at(daemon, "/debug/stalls", "stalls");
}

flat_json await_stall(daemon_process& daemon, const std::string& field, const std::string& value) {
  flat_json found;
  if (!eventually([&] { return !(found = first_with(stalls_of(daemon), field, value)).empty(); })) {
    throw std::runtime_error("no stall has " + field + ' ' + value + ":\n" +
                             daemon.admin_get("/debug/stalls").body);
  }
  return found;
}

std::string stack_of(const flat_json& stall) {
  std::string frames;
  for (const auto& [field, value] : stall) {
    if (field.starts_with("stack.")) frames += value + '\n';
  }
  return frames;
}

double number_in(const flat_json& object, const std::string& field) {
  return std::stod(object.at(field));
}

response post_drill(daemon_process& daemon, const std::string& query, const header_list& headers) {
  return http_client(daemon.admin_port())
      .fetch({.method = "POST", .target = "/debug/drill?" + query, .headers = headers});
}

process_result ask(daemon_process& daemon, std::vector<std::string> words) {
  words.push_back("--admin-listen=127.0.0.1:" + std::to_string(daemon.admin_port()));
  return run_loopserve({.arguments = words});
}

bool doctor_finds(daemon_process& daemon, const std::string& kind) {
  return !finding_of(daemon, kind).empty();
}

std::string await_finding(daemon_process& daemon, const std::string& kind) {
  flat_json found;
  if (!eventually([&] { return !(found = finding_of(daemon, kind)).empty(); })) {
    throw std::runtime_error("no " + kind + " in:\n" + daemon.admin_get("/debug/doctor").body);
  }
  EXPECT_EQ(daemon.metric("doctor_findings", {{"kind", kind}}), 1);
  EXPECT_TRUE(daemon.logs("doctor: " + kind + " began"));
  const process_result told = ask(daemon, {"doctor"});
  EXPECT_EQ(told.status, 1) << told.errors;
  EXPECT_THAT(told.output, AllOf(HasSubstr(kind), HasSubstr(found.at("mend"))));
  return found.at("evidence");
}

}  // namespace loopserve::testing
