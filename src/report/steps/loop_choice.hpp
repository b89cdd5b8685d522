// Says which of a thread's loops are its steps.
//
// They are the innermost loops around a whole call of a model, or else the outermost that have
// enough rounds. Loops over layers or streams never are. Where an optimizer or a range ends the
// steps, only the loops beside those, such as an evaluation, are chosen.
#pragma once

#include "report/steps/loop_nest.hpp"

namespace warpsight::report {

/// The count among the totals of the steps that something else ends, if anything does.
using MarkedSteps = std::uint64_t CallTotals::*;

/// Indices into the nest's loops. `most_kernel_time` is that of the process's busiest thread.
std::vector<std::size_t> choose_step_loops(const CallTree& tree, const LoopNest& nest,
                                           MarkedSteps marked, double most_kernel_time);

}  // namespace warpsight::report
