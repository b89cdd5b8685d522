#pragma once

#include "report/comparison.hpp"

namespace warpsight::report {

/// Pairs the two runs' kinds of step and compares their budgets. It fills `kinds` and `step_time`.
void compare_kinds(Comparison& comparison, const resolve::StepChoice& choice);

}  // namespace warpsight::report
