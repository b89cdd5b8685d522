#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "report/steps.hpp"

namespace warpsight::report {

/// Threads that run the same loop have a row each, and are never added. This keeps their first.
inline std::vector<const KindRow*> distinct_kinds(std::span<const KindRow> rows) {
  std::vector<const KindRow*> kinds;
  for (const KindRow& row : rows) {
    const auto is_same = [&](const KindRow* kind) {
      return kind->name == row.name && kind->place == row.place;
    };
    if (row.budget.steps && std::ranges::none_of(kinds, is_same)) kinds.push_back(&row);
  }
  return kinds;
}

}  // namespace warpsight::report
