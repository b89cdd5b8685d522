#pragma once

#include "findings/advice.hpp"
#include "resolve/step_choice.hpp"

namespace warpsight::findings {

/// A rule that was not applied, because the recording could not bear it out.
struct Unjudged {
  std::string_view rule;
  /// Where it was not. A rule that compares GPUs was then not applied at all.
  std::vector<std::optional<std::uint32_t>> device_ids;
};

/// A report, and what the rules make of it.
struct Assessment : report::Report {
  /// Faults, and then the worst of each other rule, with the most time at stake first.
  Findings findings;
  std::vector<Unjudged> unjudged;
  /// The findings about each GPU's budget, those too that `findings` only counts.
  std::map<resolve::GpuId, Findings> budget_findings;

  /// It is for `gpu.budget`, and points into this.
  [[nodiscard]] Advice advice_for(const report::DeviceRow& gpu) const;
  [[nodiscard]] bool is_straggler(const report::RankRow& row) const;
};

/// The report must be of Depth::everything.
Assessment assess(report::Report report);
Assessment assess(const model::Source& source, const report::OwnCode& own = {},
                  const resolve::StepChoice& steps = {});

}  // namespace warpsight::findings
