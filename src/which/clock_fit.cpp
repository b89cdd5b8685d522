#include "which/clock_fit.hpp"

#include <algorithm>
#include <optional>

namespace warpsight::which {
namespace {

// 200 parts in a million. GPU clocks have been measured to drift by about 16.
constexpr std::int64_t nanoseconds_per_drift = 5000;
constexpr std::size_t max_intervals_followed = 16'000'000;

// Level k holds the offsets whose best path has missed at most k observations more than the best.
using Levels = std::vector<Intervals>;

void append_merging(Intervals& intervals, Interval next) {
  if (!intervals.empty() && next.low <= intervals.back().high) {
    intervals.back().high = std::max(intervals.back().high, next.high);
  } else {
    intervals.push_back(next);
  }
}

void normalise(Intervals& intervals) {
  std::sort(intervals.begin(), intervals.end(),
            [](Interval a, Interval b) { return a.low < b.low; });
  Intervals merged;
  for (const Interval next : intervals) append_merging(merged, next);
  intervals = std::move(merged);
}

void widen(const Intervals& intervals, std::int64_t elapsed, Intervals& wider) {
  const std::int64_t drift = std::abs(elapsed) / nanoseconds_per_drift + 1;
  wider.clear();
  for (const auto [low, high] : intervals) append_merging(wider, {low - drift, high + drift});
}

void intersect(const Intervals& a, const Intervals& b, Intervals& both) {
  for (auto x = a.begin(), y = b.begin(); x != a.end() && y != b.end();) {
    const Interval common{std::max(x->low, y->low), std::min(x->high, y->high)};
    if (common.low <= common.high) both.push_back(common);
    ++(x->high < y->high ? x : y);
  }
}

Intervals allowed_by(const Observation& seen, const Intervals& offsets) {
  Intervals allowed;
  for (const auto [low, high] : offsets) {
    // A later run means a smaller offset.
    auto run =
        std::partition_point(seen.runs.begin(), seen.runs.end(),
                             [&, least = low](Interval r) { return r.low <= seen.time - least; });
    for (; run != seen.runs.begin() && std::prev(run)->high >= seen.time - high; --run) {
      append_merging(allowed, {std::max(low, seen.time - std::prev(run)->high),
                               std::min(high, seen.time - std::prev(run)->low)});
    }
  }
  return allowed;
}

Intervals united(const Intervals& a, const Intervals& b) {
  Intervals either;
  for (auto x = a.begin(), y = b.begin(); x != a.end() || y != b.end();) {
    append_merging(either, y == b.end() || (x != a.end() && x->low < y->low) ? *x++ : *y++);
  }
  return either;
}

// Returns whether even the best path missed.
bool observe(Levels& levels, const Observation& seen) {
  Levels next;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const Intervals hit = allowed_by(seen, levels[level]);
    next.push_back(level == 0 ? hit : united(hit, levels[level - 1]));
  }
  const bool missed = next.front().empty();
  if (missed) {
    next.erase(next.begin());
    next.push_back(levels.back());
  }
  levels = std::move(next);
  return missed;
}

// Moves the levels to another time, and keeps them within what was known before.
std::size_t carry(Levels& levels, std::int64_t elapsed, const Intervals& known) {
  std::size_t size = 0;
  Intervals wider;
  for (Intervals& level : levels) {
    widen(level, elapsed, wider);
    level.clear();
    intersect(wider, known, level);
    size += level.size();
  }
  if (levels.back().empty()) levels.back() = known;
  while (levels.front().empty()) {
    levels.erase(levels.begin());
    levels.push_back(levels.back());
  }
  return size;
}

// The offsets on paths that miss at most `margin` observations more than the best path does.
Intervals best_of(const Levels& forwards, const Levels& backwards, std::size_t margin) {
  Intervals offsets;
  std::optional<std::size_t> best;
  for (std::size_t total = 0; total + 1 < 2 * forwards.size() && (!best || total <= *best + margin);
       ++total) {
    for (std::size_t level = 0; level <= total && level < forwards.size(); ++level) {
      if (total - level < backwards.size())
        intersect(forwards[level], backwards[total - level], offsets);
    }
    if (!best && !offsets.empty()) best = total;
  }
  if (!best) return united(forwards.front(), backwards.front());  // The clock has jumped.
  normalise(offsets);
  return offsets;
}

}  // namespace

double ClockFit::refine(std::span<const Observation> observations, unsigned patience) {
  if (observations.empty()) return 1;
  const Levels anything(patience + 1, {{-bound_, bound_}});
  std::vector<Point> points(observations.size());
  std::vector<Levels> forwards;
  std::size_t followed = 0;
  std::size_t misses = 0;
  Levels levels = anything;
  for (std::size_t at = 0; at < points.size(); ++at) {
    Point& point = points[at];
    point.time = observations[at].time;
    offsets_at(point.time, point.offsets);
    followed += carry(levels, point.time - points[at == 0 ? 0 : at - 1].time, point.offsets);
    if (followed > max_intervals_followed) return 0;
    if (observe(levels, observations[at])) ++misses;
    forwards.push_back(levels);
  }
  // Where some stamps fit nothing, a path that misses a few more may be the true one.
  const std::size_t margin = std::min<std::size_t>(misses, 2);
  levels = anything;
  for (std::size_t at = points.size(); at-- > 0; forwards.pop_back()) {
    Point& point = points[at];
    followed +=
        carry(levels, points[std::min(at + 1, points.size() - 1)].time - point.time, point.offsets);
    if (followed > 2 * max_intervals_followed) return 0;
    point.offsets = best_of(forwards.back(), levels, margin);
    observe(levels, observations[at]);
  }
  points_ = std::move(points);
  return 1 - static_cast<double>(misses) / static_cast<double>(observations.size());
}

void ClockFit::offsets_at(std::int64_t time, Intervals& offsets) const {
  offsets.clear();
  if (points_.empty()) return offsets.push_back({-bound_, bound_});
  const auto next = std::partition_point(points_.begin(), points_.end(),
                                         [time](const Point& point) { return point.time < time; });
  const Point& earlier = next == points_.begin() ? *next : *std::prev(next);
  const Point& later = next == points_.end() ? earlier : *next;
  widen(earlier.offsets, time - earlier.time, before_);
  widen(later.offsets, time - later.time, after_);
  intersect(before_, after_, offsets);
  if (offsets.empty()) offsets = united(before_, after_);
}

}  // namespace warpsight::which
