#include "tests/support/fuse/commands.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>
#include <stdexcept>

namespace loopserve::fault_volume {
namespace {

std::string take_word(std::istream& words) {
  std::string word;
  if (!(words >> word)) throw std::invalid_argument("an argument is missing");
  return word;
}

std::string take_rest(std::istream& words) {
  std::string rest;
  std::getline(words >> std::ws, rest);
  return rest;
}

operation_set take_operations(std::istream& words) {
  const std::string list = take_word(words);
  operation_set chosen;
  if (list == "all") return chosen.set();

  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    const auto* found = std::ranges::find(operation_names, name);
    if (found == operation_names.end()) throw std::invalid_argument("unknown operation " + name);
    chosen.set(static_cast<std::size_t>(found - operation_names.begin()));
  }
  return chosen;
}

std::chrono::microseconds take_delay(std::istream& words) {
  double milliseconds = 0;
  if (!(words >> milliseconds)) throw std::invalid_argument("the delay is not a number");
  return std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::duration<double, std::milli>(milliseconds));
}

int take_errno(std::istream& words) {
  const std::string word = take_word(words);
  for (int error = 1; error <= EHWPOISON; ++error) {
    const char* name = ::strerrorname_np(error);
    if (word == std::to_string(error) || (name != nullptr && word == name)) return error;
  }
  throw std::invalid_argument("unknown errno " + word);
}

fault take_fault(const std::string& verb, std::istream& words) {
  fault rule{.operations = take_operations(words), .hang = verb == "hang"};
  if (verb == "delay") rule.delay = take_delay(words);
  if (verb == "fail") rule.error = take_errno(words);
  rule.glob = take_rest(words);
  return rule;
}

std::string describe(const tally& seen) {
  std::ostringstream text;
  for (std::size_t op = 0; op < operation_names.size(); ++op) {
    text << operation_names.at(op) << '=' << seen.calls.at(op) << ' ';
  }
  text << "bytes_read=" << seen.bytes_read << " held=" << seen.held;
  return text.str();
}

}  // namespace

std::string execute(fault_table& faults, const std::string& line) {
  try {
    std::istringstream words(line);
    const std::string verb = take_word(words);
    if (verb == "counts") return "ok " + describe(faults.counts(take_rest(words)));

    if (verb == "delay" || verb == "hang" || verb == "fail") {
      faults.add(take_fault(verb, words));
    } else if (verb == "release") {
      faults.release_hangs();
    } else if (verb == "clear") {
      faults.clear();
    } else if (verb == "reset") {
      faults.reset_counts();
    } else {
      return "error unknown command " + verb;
    }
    return "ok";
  } catch (const std::invalid_argument& error) {
    return std::string("error ") + error.what();
  }
}

}  // namespace loopserve::fault_volume
