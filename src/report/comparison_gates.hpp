#pragma once

#include "report/comparison.hpp"

namespace warpsight::report {

/// Marks the figures that grew past the limit, and lists the gates that cannot be judged.
void judge_gates(const Limit& limit, Comparison& comparison);

}  // namespace warpsight::report
