#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "report/step_histogram.hpp"

namespace warpsight::live {

template <class Number>
std::optional<double> scaled(const std::optional<Number>& value, double times, double over = 1) {
  return value ? std::optional(static_cast<double>(*value) * times / over) : std::nullopt;
}

inline double seconds_in(std::chrono::nanoseconds time) {
  return static_cast<double>(time.count()) / 1e9;
}
inline double seconds_in(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

/// Gives `name="value"`, cut to 200 columns. Labels are joined with commas.
std::string label(std::string_view name, std::string_view value);

/// Prometheus' text format, in which the series of one metric must stand together.
class PrometheusText {
 public:
  /// `name` gets "warpsight_" before it, and is a counter if it ends in "_total". An absent value
  /// adds nothing. Where the labels repeat, the values are summed.
  void add(std::string_view name, std::string_view help, const std::string& labels,
           std::optional<double> value);
  /// In seconds. Where the labels repeat, the first stays.
  void add_histogram(std::string_view name, std::string_view help, const std::string& labels,
                     const report::StepHistogram& histogram);
  [[nodiscard]] std::string str() const;

 private:
  struct Metric {
    std::string_view help;
    std::map<std::string, double> series;
    std::map<std::string, report::StepHistogram> histograms;
  };
  std::map<std::string_view, Metric> metrics_;
};

}  // namespace warpsight::live
