// Figures that depend on time order, from events that come in any order. Each holds events back
// until `settle` promises that no earlier one will come.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/sort_runs.hpp"

namespace warpsight::resolve {

/// Hands a Fold its `Item`s in the order of their `<`, which must begin with their `start`.
template <class Fold>
class TimeOrder {
 public:
  using Item = typename Fold::Item;

  void add(const Item& item) { waiting_.push_back(item); }

  /// As far as it has got.
  Fold& fold() { return fold_; }

  void settle(std::int64_t time) {
    // Waiting for more than was left keeps the sorting linear behind a long kernel.
    if (waiting_.size() >= 1024 + left_last_time_ * 5 / 4) fold_before(time);
  }

  /// Folds all that waits, and frees its memory.
  void finish() {
    fold_before(std::numeric_limits<std::int64_t>::max());
    waiting_.shrink_to_fit();
  }

  /// As if nothing more will come.
  [[nodiscard]] Fold folded() const {
    TimeOrder rest = *this;
    rest.finish();
    return rest.fold_;
  }

 private:
  void fold_before(std::int64_t time) {
    sort_runs(waiting_);
    auto next = waiting_.begin();
    for (; next != waiting_.end() && next->start < time; ++next) fold_.take(*next);
    waiting_.erase(waiting_.begin(), next);
    left_last_time_ = waiting_.size();
  }

  Fold fold_;
  std::vector<Item> waiting_;
  std::size_t left_last_time_ = 0;
};

/// The time that any of its intervals covers.
struct IntervalUnion {
  struct Item {
    std::int64_t start = 0;
    std::int64_t end = 0;
    bool operator<(const Item& other) const { return start < other.start; }
  };

  void take(const Item& interval) {
    if (interval.end <= covered_until) return;
    length += static_cast<std::uint64_t>(interval.end - std::max(interval.start, covered_until));
    covered_until = interval.end;
  }

  std::uint64_t length = 0;
  std::int64_t covered_until = std::numeric_limits<std::int64_t>::min();
};

using BusyTime = TimeOrder<IntervalUnion>;

}  // namespace warpsight::resolve
