#include "tests/support/scrape.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <stdexcept>

#include "tests/support/text.hpp"

namespace loopserve::testing {
namespace {

std::string without_prefix(std::string_view name) {
  constexpr std::string_view prefix = "loopserve_";
  return std::string(name.starts_with(prefix) ? name.substr(prefix.size()) : name);
}

label_set parse_labels(std::string_view list) {
  label_set labels;
  std::istringstream input{std::string(list)};
  for (std::string name; std::getline(input, name, '='); input.ignore()) {
    input >> std::quoted(labels[name]);
  }
  return labels;
}

}  // namespace

scrape::scrape(std::string_view exposition) {
  constexpr std::string_view type_mark = "# TYPE ";
  for (const std::string& line : lines_of(exposition)) {
    if (line.starts_with(type_mark)) {
      const std::string declaration = line.substr(type_mark.size());
      const std::string name = without_prefix(declaration.substr(0, declaration.find(' ')));
      names_.insert(name);
      if (line.ends_with(" histogram")) names_.insert({name + "_count", name + "_sum"});
    } else if (!line.empty() && !line.starts_with('#')) {
      samples_.push_back(parse_sample(line));
    }
  }
}

scrape::sample scrape::parse_sample(std::string_view line) {
  const auto name_end = line.find_first_of("{ ");
  sample parsed{.name = without_prefix(line.substr(0, name_end)),
                .value = std::stod(std::string(line.substr(line.rfind(' '))))};
  if (line.at(name_end) == '{') {
    parsed.labels = parse_labels(line.substr(name_end + 1, line.rfind('}') - name_end - 1));
  }
  return parsed;
}

bool scrape::has(const std::string& name, const label_set& labels) const {
  return !select(name, labels).empty();
}

double scrape::value(const std::string& name, const label_set& labels) const {
  if (!names_.contains(name)) throw std::runtime_error("there is no metric " + name);
  double sum = 0;
  for (const sample& series : select(name, labels)) sum += series.value;
  return sum;
}

std::set<std::string> scrape::label_values(const std::string& name,
                                           const std::string& label) const {
  std::set<std::string> values;
  for (const sample& series : select(name, {})) values.insert(series.labels.at(label));
  return values;
}

double scrape::share_above(const std::string& histogram, double bound) const {
  std::map<double, double> buckets;
  for (const sample& bucket : select(histogram + "_bucket", {})) {
    buckets[std::stod(bucket.labels.at("le"))] += bucket.value;
  }
  const double count = value(histogram + "_count");
  if (count == 0) throw std::runtime_error(histogram + " has no observations");
  return 1 - buckets.lower_bound(bound)->second / count;
}

scrape scrape::since(const scrape& earlier) const {
  scrape difference = *this;
  for (sample& series : difference.samples_) {
    for (const sample& old : earlier.samples_) {
      if (old.name == series.name && old.labels == series.labels) series.value -= old.value;
    }
  }
  return difference;
}

std::vector<scrape::sample> scrape::select(const std::string& name, const label_set& labels) const {
  std::vector<sample> selected;
  for (const sample& series : samples_) {
    if (series.name == name && std::ranges::includes(series.labels, labels)) {
      selected.push_back(series);
    }
  }
  return selected;
}

}  // namespace loopserve::testing
