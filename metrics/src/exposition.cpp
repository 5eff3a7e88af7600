#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

#include <prometheus/text_serializer.h>

#include <loopserve/metrics/exposition.hpp>

namespace loopserve::metrics {

namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

template <class Number, class... Format>
void append_digits(std::string& out, Number value, Format... format) {
  std::array<char, 32> text{};
  out.append(text.data(), std::to_chars(text.begin(), text.end(), value, format...).ptr);
}

void append_value(std::string& out, std::uint64_t count) { append_digits(out, count); }

void append_value(std::string& out, double value) {
  constexpr int significant_digits = 16;
  if (std::isfinite(value)) {
    append_digits(out, value, std::chars_format::general, significant_digits);
  } else if (std::isnan(value)) {
    out += "NaN";
  } else {
    out += value > 0 ? "+Inf" : "-Inf";
  }
}

void append_escaped(std::string& out, std::string_view text, bool in_quotes) {
  for (const char each : text) {
    if (each == '\\' || each == '\n' || (each == '"' && in_quotes)) out += '\\';
    out += each == '\n' ? 'n' : each;
  }
}

/// Each label is followed by a comma.
std::string label_text(const ClientMetric& sample) {
  std::string text;
  for (const ClientMetric::Label& each : sample.label) {
    append_escaped(text.append(each.name).append("=\""), each.value, true);
    text += "\",";
  }
  return text;
}

template <class Number>
void append_sample(std::string& out, std::string_view name, std::string_view suffix,
                   std::string_view tags, Number value) {
  out.append(name).append(suffix);
  if (!tags.empty()) out.append("{").append(tags).back() = '}';
  out += ' ';
  append_value(out, value);
  out += '\n';
}

void append_histogram(std::string& out, const std::string& name, const std::string& tags,
                      const ClientMetric::Histogram& histogram) {
  append_sample(out, name, "_count", tags, histogram.sample_count);
  append_sample(out, name, "_sum", tags, histogram.sample_sum);
  const std::string start = name + "_bucket{" + tags + "le=\"";
  const auto append_bucket = [&](double bound, std::uint64_t count) {
    append_value(out.append(start), bound);
    append_value(out.append("\"} "), count);
    out += '\n';
  };
  for (const auto& each : histogram.bucket) append_bucket(each.upper_bound, each.cumulative_count);
  if (histogram.bucket.empty() || !std::isinf(histogram.bucket.back().upper_bound)) {
    append_bucket(HUGE_VAL, histogram.sample_count);
  }
}

void append_family(std::string& out, const MetricFamily& family, std::string_view type) {
  if (!family.help.empty()) {
    append_escaped(out.append("# HELP ").append(family.name).append(" "), family.help, false);
    out += '\n';
  }
  out.append("# TYPE ").append(family.name).append(" ").append(type).append("\n");
  for (const ClientMetric& sample : family.metric) {
    if (family.type == MetricType::Histogram) {
      append_histogram(out, family.name, label_text(sample), sample.histogram);
    } else {
      append_sample(out, family.name, "", label_text(sample),
                    family.type == MetricType::Counter ? sample.counter.value : sample.gauge.value);
    }
  }
}

/// Empty for what `families` never makes.
std::string_view usual_type(const MetricFamily& family) {
  const auto dated = [](const ClientMetric& each) { return each.timestamp_ms != 0; };
  if (std::ranges::any_of(family.metric, dated)) return {};
  if (family.type == MetricType::Counter) return "counter";
  if (family.type == MetricType::Gauge) return "gauge";
  return family.type == MetricType::Histogram ? "histogram" : "";
}

}  // namespace

std::string to_text(const std::vector<MetricFamily>& collected) {
  std::string out;
  for (const MetricFamily& family : collected) {
    if (const std::string_view type = usual_type(family); !type.empty()) {
      append_family(out, family, type);
    } else {
      out += prometheus::TextSerializer{}.Serialize({family});
    }
  }
  return out;
}

}  // namespace loopserve::metrics
