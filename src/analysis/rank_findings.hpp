#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace warpsight::analysis {

inline constexpr const char* stopped_short = "stopped without exiting";

/// Adds findings on the ranks that died, and a remark on those that are missing.
void explain_lost_ranks(Report& report);
/// Marks the rank that the others wait for, if there is one.
std::optional<Finding> find_straggler(Report& report);

}  // namespace warpsight::analysis
