#pragma once

#include "findings/finding.hpp"

namespace warpsight::findings {

/// A report, and what the rules make of it.
struct Assessment : report::Report {
  /// Faults, and then the worst of each other rule, with the most time at stake first.
  Findings findings;

  [[nodiscard]] bool is_straggler(const report::RankRow& row) const;
};

/// The report must be of Depth::everything.
Assessment assess(report::Report report);
Assessment assess(const model::Source& source);

}  // namespace warpsight::findings
