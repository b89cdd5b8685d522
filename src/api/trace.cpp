#include "warpsight/trace.hpp"

#include "input/inputs.hpp"
#include "report/tally.hpp"
#include "views/gaps.hpp"
#include "views/which.hpp"
#include "which/which.hpp"

namespace warpsight {

struct Trace::Contents {
  input::Inputs inputs;
  report::OwnCode own;
  report::Report report = report::analyse(inputs, report::Depth::everything, own);
};

Trace::Trace(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Trace Trace::open(const std::filesystem::path& input) { return open(input, {}); }

Trace Trace::open(const std::filesystem::path& input, const std::vector<std::string>& own) {
  return Trace(std::make_shared<const Contents>(Contents{input::Inputs({input}), {own}}));
}

std::vector<TraceDevice> Trace::devices() const {
  return {contents_->report.devices.begin(), contents_->report.devices.end()};
}

std::vector<DeviceMetrics> Trace::metrics() const { return report::metrics_of(devices()); }

Completeness Trace::completeness() const {
  return views::completeness_of(contents_->report.coverage);
}

std::optional<Sampling> Trace::sampling() const { return contents_->report.sampling; }

std::vector<SourceLine> Trace::lines() const {
  return {contents_->report.lines.begin(), contents_->report.lines.end()};
}

std::optional<TraceSteps> Trace::steps() const {
  const TraceSteps* steps = contents_->report.run_steps();
  return steps != nullptr ? std::optional(*steps) : std::nullopt;
}

std::vector<BudgetEntry> Trace::budget() const {
  const std::vector<report::BudgetRow> rows = contents_->report.budget_rows();
  return {rows.begin(), rows.end()};
}

std::vector<StepKind> Trace::step_kinds() const {
  std::vector<StepKind> kinds;
  for (const report::KindRow& row : contents_->report.step_kinds()) {
    const report::Budget& budget = row.budget;
    if (budget.steps)
      kinds.push_back({row.name,
                       row.place,
                       row.pid,
                       row.thread_id,
                       *budget.steps,
                       {budget.rows.begin(), budget.rows.end()},
                       row.tail});
  }
  return kinds;
}

std::vector<Loop> Trace::loops() const { return contents_->report.loops; }

Matches Trace::which(GridId id, const WhichOptions& options) const {
  return views::matches_of(which::answer(contents_->inputs, id, options, contents_->own));
}

Matches Trace::which(CorrelationId id, const WhichOptions& options) const {
  return views::matches_of(which::answer(contents_->inputs, id, options, contents_->own));
}

Matches Trace::which(std::span<const Stamp> stamps, const WhichOptions& options) const {
  return views::matches_of(
      which::answer(contents_->inputs, which::as_lines(stamps), options, contents_->own));
}

}  // namespace warpsight
