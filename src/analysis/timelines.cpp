#include "analysis/timelines.hpp"

#include <algorithm>

namespace warpsight::analysis {

void IntervalUnion::take(std::int64_t start, std::int64_t end) {
  if (end <= covered_until) return;
  result += static_cast<std::uint64_t>(end - std::max(start, covered_until));
  covered_until = end;
}

void Overlap::take(std::int64_t start, std::int64_t value) {
  const std::int64_t end = start + (value < 0 ? ~value : value);
  (value < 0 ? collective : compute).take(start, end);
  any.take(start, end);
}

void RunningPeak::take(std::int64_t, std::int64_t change) {
  // A release whose allocation was lost must not take the level below zero.
  if (change < 0) {
    level -= std::min(level, 0 - static_cast<std::uint64_t>(change));
  } else {
    level += static_cast<std::uint64_t>(change);
  }
  result = std::max(result, level);
}

template <class Fold>
void Timeline<Fold>::fold_before(std::int64_t time) {
  if (!std::is_sorted(waiting_.begin(), waiting_.end()))
    std::sort(waiting_.begin(), waiting_.end());
  auto next = waiting_.begin();
  for (; next != waiting_.end() && next->first < time; ++next)
    fold_.take(next->first, next->second);
  waiting_.erase(waiting_.begin(), next);
  left_last_time_ = waiting_.size();
}

template <class Fold>
void Timeline<Fold>::settle(std::int64_t time) {
  // Waiting for twice what was left keeps the sorting linear behind a long kernel.
  if (waiting_.size() >= 1024 + 2 * left_last_time_) fold_before(time);
}

template <class Fold>
void Timeline<Fold>::finish() {
  fold_before(std::numeric_limits<std::int64_t>::max());
  waiting_.shrink_to_fit();
}

template class Timeline<Overlap>;
template class Timeline<IntervalUnion>;
template class Timeline<RunningPeak>;

}  // namespace warpsight::analysis
