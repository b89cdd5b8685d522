#include "live/prometheus_text.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace warpsight::live {

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char letter : shorten(printable(value), 200)) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text + '"';
}

void PrometheusText::add(std::string_view name, std::string_view help, const std::string& labels,
                         std::optional<double> value) {
  if (value) metrics_.try_emplace(name, Metric{help}).first->second.series[labels] += *value;
}

std::string PrometheusText::str() const {
  std::string text;
  const auto out = std::back_inserter(text);
  for (const auto& [name, metric] : metrics_) {
    fmt::format_to(out, "# HELP warpsight_{0} {1}\n# TYPE warpsight_{0} {2}\n", name, metric.help,
                   name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : metric.series) {
      if (labels.empty()) {
        fmt::format_to(out, "warpsight_{} {}\n", name, value);
      } else {
        fmt::format_to(out, "warpsight_{}{{{}}} {}\n", name, labels, value);
      }
    }
  }
  return text;
}

}  // namespace warpsight::live
