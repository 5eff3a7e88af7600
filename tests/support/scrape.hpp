#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace loopserve::testing {

using label_set = std::map<std::string, std::string>;

/// One reading of /metrics. Names are given without the `loopserve_` prefix, and a query selects
/// the series that have at least the labels given.
class scrape {
 public:
  explicit scrape(std::string_view exposition);

  bool has(const std::string& name, const label_set& labels = {}) const;
  /// The sum of the selected series. A series may appear only at its first event, so none is 0;
  /// but a name that the exposition does not know at all throws.
  double value(const std::string& name, const label_set& labels = {}) const;
  std::set<std::string> label_values(const std::string& name, const std::string& label) const;

  /// The share of a histogram's observations in the buckets beyond the one that holds `bound`.
  double share_above(const std::string& histogram, double bound) const;

  /// What was counted after `earlier`.
  scrape since(const scrape& earlier) const;

 private:
  struct sample {
    std::string name;
    label_set labels;
    double value = 0;
  };

  static sample parse_sample(std::string_view line);
  std::vector<sample> select(const std::string& name, const label_set& labels) const;

  std::set<std::string> names_;
  std::vector<sample> samples_;
};

}  // namespace loopserve::testing
