#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "config/error.hpp"
#include "config/sources.hpp"
#include "config/text.hpp"

namespace loopserve::config {
namespace {

void declare(CLI::App& app, const setting& row) {
  if (row.value.kind == value_kind::toggle) {
    app.add_flag(row.flag());
  } else {
    app.add_option(row.flag());
  }
}

[[noreturn]] void reject_flag(std::string_view argument) {
  const auto flag = argument.substr(0, argument.find('='));
  const auto name = flag.substr(flag.starts_with("--") ? 2 : 1);
  const bool negated = name.starts_with("no-");
  const auto* meant = nearest_setting(negated ? name.substr(3) : name);
  if (meant == nullptr) {
    throw error{fmt::format("{} is not a flag; see loopserve --help", quote(flag))};
  }
  const bool turns_off = negated && meant->value.kind == value_kind::toggle;
  throw error{fmt::format("{} is not a flag; did you mean {}{}?", quote(flag), meant->usage(),
                          turns_off ? "=false" : "")};
}

}  // namespace

flags read_flags(const std::vector<std::string>& args, std::span<const setting> rows) {
  CLI::App app;
  app.allow_extras();
  app.set_help_flag();
  app.option_defaults()->take_all();
  const auto* help = app.add_flag("-h,--help");
  const auto* version = app.add_flag("-V,--version");
  const auto* json = app.add_flag("--json");
  for (const auto& row : rows) declare(app, row);

  try {
    app.parse(std::vector<std::string>{args.rbegin(), args.rend()});
  } catch (const CLI::ArgumentMismatch&) {
    // A flag takes whatever follows it, so only the last one can lack its value.
    throw error{fmt::format("{} needs a value; see loopserve --help", args.back())};
  } catch (const CLI::ParseError& failure) {
    throw error{fmt::format("{}; see loopserve --help", failure.what())};
  }

  flags result{.help = !help->empty(), .version = !version->empty(), .json = !json->empty()};
  bool flags_ended = false;
  for (const auto& word : app.remaining()) {
    if (flags_ended || !word.starts_with('-')) {
      result.words.push_back(word);
    } else if (word == "--") {
      flags_ended = true;
    } else {
      reject_flag(word);
    }
  }
  for (const auto& row : rows) {
    for (const auto& text : app.get_option(row.flag())->results()) {
      result.assignments.push_back({&row, text, row.flag()});
    }
  }
  return result;
}

}  // namespace loopserve::config
