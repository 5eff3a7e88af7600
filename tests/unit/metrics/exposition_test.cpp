#include <cmath>

#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include <loopserve/metrics/exposition.hpp>
#include <loopserve/metrics/families.hpp>

namespace loopserve::metrics {
namespace {

TEST(exposition, says_what_the_library_would) {
  families out{"app"};
  out.counter("plain_total", "Some \"help\".", {}, 123456789);
  out.counter("tagged_total", "", {{"a", "quote\" slash\\ line\n"}, {"b", ""}}, 0);
  for (const double value : {0.25, -1.5, HUGE_VAL, -HUGE_VAL}) {
    out.gauge("level", "Help.", {{"of", "x"}}, value);
  }
  out.histogram(
      "closed", "Help.", {{"op", "open"}},
      histogram_snapshot{.buckets = {{0.005, 1}, {2.5, 2}, {HUGE_VAL, 3}}, .count = 3, .sum = 7.5});
  out.histogram("open", "Help.", {}, histogram_snapshot{.buckets = {{1, 1}}, .count = 2});
  out.merge({{"summary", "Help.", prometheus::MetricType::Summary, {{}}}});

  const std::vector<prometheus::MetricFamily> all = std::move(out).take();
  EXPECT_EQ(to_text(all), prometheus::TextSerializer{}.Serialize(all));
}

}  // namespace
}  // namespace loopserve::metrics
