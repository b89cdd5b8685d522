// Finds the offset between a GPU's clock and a trace's, from stamps alone.
//
// A stamp was taken during one of its candidate kernels, so it allows a set of offsets: one
// interval for each candidate. The true offset is a path through time that lies in nearly all of
// those sets and drifts only slowly. A pass forwards and a pass backwards find every such path.
// Where replays are so regular that several paths fit, all of them stay, and the answer is
// ambiguous.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warpsight::which {

struct Interval {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// Sorted, and disjoint.
using Intervals = std::vector<Interval>;

struct Observation {
  std::int64_t time = 0;
  /// When its candidates ran, on the trace's clock. Both ends rise from one to the next.
  std::span<const Interval> runs;
};

class ClockFit {
 public:
  /// Knows only that the offset is within `bound` of zero.
  explicit ClockFit(std::int64_t bound) : bound_(bound) {}

  /// Narrows it with observations in time order, of which up to `patience` in a row may be wrong.
  /// Returns the share of them that the best path fits. Where too many paths fit to follow them
  /// all, it stays as it is and returns 0.
  double refine(std::span<const Observation> observations, unsigned patience);

  /// The offsets (GPU clock minus trace clock) that are possible at `time`, on the GPU's clock.
  void offsets_at(std::int64_t time, Intervals& offsets) const;

 private:
  struct Point {
    std::int64_t time;
    Intervals offsets;
  };

  std::int64_t bound_;
  std::vector<Point> points_;
  mutable Intervals before_;
  mutable Intervals after_;
};

}  // namespace warpsight::which
