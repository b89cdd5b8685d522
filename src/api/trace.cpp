#include "warpsight/trace.hpp"

#include "input/inputs.hpp"
#include "report/tally.hpp"
#include "views/gaps.hpp"
#include "views/which.hpp"
#include "which/which.hpp"

namespace warpsight {

struct Trace::Contents {
  input::Inputs inputs;
  report::Report report = report::analyse(inputs, report::Depth::figures);
};

Trace::Trace(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Trace Trace::open(const std::filesystem::path& input) {
  return Trace(std::make_shared<const Contents>(Contents{input::Inputs({input})}));
}

std::vector<TraceDevice> Trace::devices() const {
  return {contents_->report.devices.begin(), contents_->report.devices.end()};
}

std::vector<DeviceMetrics> Trace::metrics() const { return report::metrics_of(devices()); }

Completeness Trace::completeness() const {
  return views::completeness_of(contents_->report.coverage);
}

Matches Trace::which(GridId id, const WhichOptions& options) const {
  return views::matches_of(which::answer(contents_->inputs, id, options));
}

Matches Trace::which(CorrelationId id, const WhichOptions& options) const {
  return views::matches_of(which::answer(contents_->inputs, id, options));
}

Matches Trace::which(std::span<const Stamp> stamps, const WhichOptions& options) const {
  return views::matches_of(which::answer(contents_->inputs, which::as_lines(stamps), options));
}

}  // namespace warpsight
