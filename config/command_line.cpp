#include "config/command_line.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "config/memory_limit.hpp"
#include "config/render.hpp"
#include "config/sources.hpp"
#include "config/table.hpp"
#include "config/text.hpp"
#include "config/values.hpp"

namespace loopserve::config {
namespace {

/// Settings under construction. What is applied later wins.
struct draft {
  settings values;
  origins from;

  void apply(const std::vector<assignment>& assignments) {
    // Within one source a list grows; a later source replaces it.
    for (const assignment& each : assignments) {
      if (each.row->value.clear) each.row->value.clear(values);
    }
    for (const auto& [row, text, origin, folder] : assignments) {
      try {
        row->value.set(values, text, folder);
      } catch (const error& cause) {
        throw error{fmt::format("{}: {}", origin, cause.what())};
      }
      from[row->key] = origin;
    }
  }
};

void fit_default_cache(draft& chosen) {
  if (chosen.from.contains("cache_size")) return;
  const auto fit = [&chosen](std::uint64_t limit, const char* why) {
    if (limit == 0 || limit / 4 >= chosen.values.cache_size) return;
    chosen.values.cache_size = limit / 4;
    chosen.from["cache_size"] = why;
  };
  fit(cgroup_memory_limit().value_or(0), "a quarter of the cgroup's memory limit");
  fit(chosen.values.memory_limit, "a quarter of --memory-limit");
}

draft merge(const std::vector<assignment>& variables, const std::vector<assignment>& arguments) {
  // The file ranks lowest, yet only the other two can say where it is.
  draft outer;
  outer.apply(variables);
  outer.apply(arguments);

  draft result;
  if (!outer.values.config.empty()) {
    result.apply(read_file(outer.values.config, result.values.rules));
  }
  result.apply(variables);
  result.apply(arguments);
  fit_default_cache(result);
  return result;
}

/// Interprets the words, `[SUBCOMMAND] [DIR]`. DIR becomes one more assignment.
const subcommand& take_words(flags& given) {
  std::span<const std::string> words{given.words};
  const auto rows = all_subcommands();
  const auto* chosen = &rows.front();
  if (!words.empty()) {
    const auto named = std::ranges::find(rows.subspan(1), words.front(), &subcommand::name);
    if (named != rows.end()) {
      chosen = &*named;
      words = words.subspan(1);
    }
  }

  if (words.size() > 1) {
    for (const std::string& word : words) {
      if (word != "true" && word != "false") continue;
      throw error{
          fmt::format("a switch takes its value after an equals sign, as in --listing={}", word)};
    }
    throw error{
        fmt::format("{} and {} cannot both be DIR; name one directory, or see loopserve "
                    "--help for the commands",
                    quote(words[0]), quote(words[1]))};
  }
  if (words.empty()) return *chosen;
  if (!chosen->needs_root) {
    throw error{fmt::format("{} takes no directory; remove {}", chosen->name, quote(words[0]))};
  }
  given.assignments.push_back({find_setting(root_key), words[0], "DIR"});
  return *chosen;
}

bool clash(const endpoint& one, const endpoint& other) {
  const auto covers = [](const std::string& wide, const std::string& address) {
    return wide == address || wide == "::" ||
           (wide == "0.0.0.0" && address.find(':') == std::string::npos);
  };
  return one.port != 0 && one.port == other.port &&
         (covers(one.address, other.address) || covers(other.address, one.address));
}

void validate(const subcommand& chosen, const settings& values) {
  if (chosen.needs_root && values.root.empty()) {
    throw error{"no directory to serve; name one, as in: loopserve ./public (or see --help)"};
  }
  if (chosen.needs_root && values.tls_cert.empty() != values.tls_key.empty()) {
    throw error{fmt::format("--tls-cert and --tls-key go together; add {}",
                            values.tls_key.empty() ? "--tls-key" : "--tls-cert")};
  }
  if (values.memory_limit != 0 && values.memory_limit < least_memory_limit) {
    throw error{fmt::format("--memory-limit is too small; use at least {}",
                            size_value::format(least_memory_limit))};
  }
  if (chosen.needs_root && clash(values.listen, values.admin_listen)) {
    throw error{fmt::format("--listen and --admin-listen are both on port {}; give one another",
                            values.listen.port)};
  }
}

}  // namespace

invocation parse(const std::vector<std::string>& args,
                 const std::vector<std::string>& environment) {
  auto given = read_flags(args, all_settings());
  if (given.help) return {.what = command::print, .text = render_help()};
  if (given.version) return {.what = command::print, .text = "loopserve " LOOPSERVE_VERSION "\n"};

  const auto& chosen = take_words(given);
  if (given.json && !chosen.takes_json) {
    throw error{"--json is only for loopserve doctor and loopserve stalls; remove it"};
  }
  const auto [values, from] = merge(read_environment(environment), given.assignments);
  validate(chosen, values);
  return {.what = chosen.what,
          .values = values,
          .text = chosen.what == command::check ? render_toml(values, from) : "",
          .json = given.json};
}

std::vector<std::string> changes_needing_restart(const settings& running, const settings& wanted) {
  std::vector<std::string> keys;
  for (const setting& row : all_settings()) {
    if (!row.reloads() && row.value.get(running) != row.value.get(wanted))
      keys.emplace_back(row.key);
  }
  return keys;
}

invocation parse(int argc, char** argv, char** envp) {
  std::vector<std::string> environment;
  for (char** entry = envp; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return parse({argv + std::min(argc, 1), argv + argc}, environment);
}

}  // namespace loopserve::config
