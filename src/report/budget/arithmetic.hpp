// What the operators of a GPU's steps say of its arithmetic.
#pragma once

#include "report/budget/context.hpp"
#include "report/budget/ledger.hpp"
#include "resolve/places.hpp"

namespace warpsight::report {

Arithmetic sum_arithmetic(const Cells& cells, const BudgetContext& context);

/// The kernels that make, or work on, a whole matrix of attention scores. Fused attention has none.
std::optional<WasteSummary::Loss> unfused_attention(const Cells& cells,
                                                    const BudgetContext& context,
                                                    const resolve::Places& places);

}  // namespace warpsight::report
