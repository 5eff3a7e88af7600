#include "server/ask.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <fmt/core.h>

#include "server/admin/client.hpp"
#include "server/admin/token_file.hpp"
#include "server/base/errors.hpp"
#include "server/log/escape.hpp"

namespace loopserve {
namespace {

constexpr int findings_status = 1;
constexpr int unanswered_status = 3;

admin::answer fetch_page(const config::settings& settings, std::string_view target,
                         const std::string& token = "") {
  return admin::fetch({.address = settings.admin_listen.address,
                       .port = settings.admin_listen.port,
                       .target = target,
                       .token = token});
}

[[noreturn]] void reject_answer(std::string_view target, const admin::answer& got) {
  constexpr std::size_t longest_quote = 400;
  const std::string status = std::to_string(got.status);
  // The daemon's own refusals begin with their status, and say what to do.
  if (got.body.starts_with(status) && got.status != 404) {
    throw std::runtime_error{fmt::format(
        "{}: {}", target, got.body.substr(0, std::min(got.body.find('\n'), longest_quote)))};
  }
  throw std::runtime_error{fmt::format(
      "{} got status {}; is --admin-listen the admin port of a loopserve?", target, status)};
}

admin::answer fetch_debug_page(const config::settings& settings, std::string_view target) {
  admin::answer got = fetch_page(settings, target, admin::read_token(settings.admin_token_file));
  if (got.status != 200) reject_answer(target, got);
  return got;
}

void print_answer(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error{"cannot write the answer: " + describe_errno(errno)};
  }
}

}  // namespace

int ask_health(const config::invocation& asked) {
  for (const std::string_view target : {"/healthz", "/readyz"}) {
    const admin::answer got = fetch_page(asked.values, target);
    if (got.status != 200) reject_answer(target, got);
  }
  print_answer("ok\n");
  return EXIT_SUCCESS;
}

int ask_doctor(const config::invocation& asked) {
  try {
    const std::string_view target = asked.json ? "/debug/doctor?format=json" : "/debug/doctor";
    const admin::answer got = fetch_debug_page(asked.values, target);
    if (got.findings.empty()) reject_answer(target, got);
    print_answer(got.body);
    return got.findings == "0" ? EXIT_SUCCESS : findings_status;
  } catch (const std::runtime_error& problem) {
    fmt::print(stderr, "loopserve: {}\n", log::one_line(problem.what()));
    return unanswered_status;
  }
}

int ask_stalls(const config::invocation& asked) {
  const bool json = asked.json || ::isatty(STDOUT_FILENO) == 0;
  print_answer(
      fetch_debug_page(asked.values, json ? "/debug/stalls" : "/debug/stalls?format=text").body);
  return EXIT_SUCCESS;
}

int ask_trace(const config::invocation& asked) {
  print_answer(fetch_debug_page(asked.values, "/debug/trace").body);
  return EXIT_SUCCESS;
}

}  // namespace loopserve
