// Sums the cells of a GPU's steps by cause and line, and by what could be won back.
#pragma once

#include "report/budget/step_finder.hpp"
#include "report/report.hpp"
#include "resolve/resolver.hpp"

namespace warpsight::report {

/// Fills the row's budget and waste.
void add_totals(const StepFinder& finder, const BudgetContext& context,
                const resolve::Resolver& resolver, DeviceRow& row);

}  // namespace warpsight::report
