#include "warpsight/trace.hpp"

#include "analysis/aggregator.hpp"
#include "analysis/which.hpp"
#include "input/inputs.hpp"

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

std::vector<DeviceMetrics> Trace::metrics() const { return analysis::metrics_of(devices()); }

Completeness Trace::completeness() const { return contents_->report.completeness; }

Matches Trace::which(GridId id, const WhichOptions& options) const {
  return analysis::which(contents_->inputs, id, options).spelled_out();
}

Matches Trace::which(CorrelationId id, const WhichOptions& options) const {
  return analysis::which(contents_->inputs, id, options).spelled_out();
}

Matches Trace::which(std::span<const Stamp> stamps, const WhichOptions& options) const {
  return analysis::which(contents_->inputs, input::as_lines(stamps), options).spelled_out();
}

}  // namespace warpsight
