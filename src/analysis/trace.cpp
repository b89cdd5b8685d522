#include "warpsight/trace.hpp"

#include "analysis/aggregator.hpp"

namespace warpsight {

struct Trace::Contents {
  input::Inputs inputs;
  analysis::Report report = analysis::analyse(inputs);
};

Trace::Trace(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Trace Trace::open(const std::filesystem::path& input) {
  return Trace(std::make_shared<const Contents>(Contents{input::Inputs({input})}));
}

std::vector<TraceDevice> Trace::devices() const {
  return {contents_->report.devices.begin(), contents_->report.devices.end()};
}

std::vector<DeviceMetrics> Trace::metrics() const {
  std::vector<DeviceMetrics> metrics;
  metrics.reserve(contents_->report.devices.size());
  for (const TraceDevice& device : contents_->report.devices) metrics.push_back(device.metrics);
  return metrics;
}

Completeness Trace::completeness() const { return contents_->report.completeness; }

}  // namespace warpsight
