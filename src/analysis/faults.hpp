#pragma once

#include "analysis/report.hpp"

namespace warpsight::analysis {

/// Adds a finding for each GPU fault and each lack of memory in the report's errors.
void explain_faults(Report& report);

}  // namespace warpsight::analysis
