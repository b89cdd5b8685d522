// Figures that depend on time order, from events that come in any order. Each holds events back
// until `settle` promises that no earlier one will come.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace warpsight::analysis {

using TimedValue = std::pair<std::int64_t, std::int64_t>;

/// Hands (time, value) pairs to a Fold in time order.
template <class Fold>
class Timeline {
 public:
  void add(std::int64_t time, std::int64_t value) { waiting_.emplace_back(time, value); }
  void settle(std::int64_t time);
  /// Folds all that waits, and frees its memory.
  void finish();
  [[nodiscard]] Fold folded() const {
    Timeline rest = *this;
    rest.finish();
    return rest.fold_;
  }
  [[nodiscard]] auto result() const
    requires requires(Fold fold) { fold.result; }
  {
    return folded().result;
  }

 private:
  void fold_before(std::int64_t time);

  Fold fold_;
  std::vector<TimedValue> waiting_;
  std::size_t left_last_time_ = 0;
};

struct IntervalUnion {
  void take(std::int64_t start, std::int64_t end);
  std::uint64_t result = 0;
  std::int64_t covered_until = std::numeric_limits<std::int64_t>::min();
};

struct RunningPeak {
  void take(std::int64_t time, std::int64_t change);
  std::uint64_t result = 0;
  std::uint64_t level = 0;
};

/// The time in compute kernels, in collective ones, and in either.
struct Overlap {
  static std::int64_t value_of(std::int64_t duration, bool is_collective) {
    return is_collective ? ~duration : duration;
  }
  void take(std::int64_t start, std::int64_t value);
  IntervalUnion compute, collective, any;
};

/// Takes (start, end), and gives the length of their union.
using BusyTime = Timeline<IntervalUnion>;
/// Takes (time, change), and gives the highest running sum.
using PeakLevel = Timeline<RunningPeak>;

}  // namespace warpsight::analysis
