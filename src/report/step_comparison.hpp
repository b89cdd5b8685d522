// What changed between the steps of two runs.
#pragma once

#include "report/comparison.hpp"

namespace warpsight::report {

/// Fills in `budget` and `causes`, if both runs have steps.
void compare_budgets(Comparison& comparison);

/// Whether the steps grew by more than `percent`, even if chance favoured the old run.
bool is_surely_slower(const Steps& before, const Steps& after, double percent);

}  // namespace warpsight::report
