#pragma once

#include <algorithm>
#include <vector>

namespace warpsight {

/// Sorts by `<`, in linear time where the items are long sorted runs that overlap a little.
template <class Item>
void sort_runs(std::vector<Item>& items) {
  auto merges_left = static_cast<std::ptrdiff_t>(8 * items.size());
  for (auto sorted = std::is_sorted_until(items.begin(), items.end()); sorted != items.end();) {
    const auto run_end = std::is_sorted_until(sorted, items.end());
    const auto overlap = std::upper_bound(items.begin(), sorted, *sorted);
    merges_left -= run_end - overlap + 64;
    if (merges_left < 0) return std::sort(items.begin(), items.end());
    std::inplace_merge(overlap, sorted, run_end);
    sorted = run_end;
  }
}

}  // namespace warpsight
