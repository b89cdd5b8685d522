#include "report/standby/cost_meter.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace warpsight::report {
namespace {

constexpr std::size_t steps_on_each_side = 20;

std::uint64_t whole_nanoseconds(double time) {
  return static_cast<std::uint64_t>(std::round(std::clamp(time, 0.0, 0x1p62)));
}

Spread spread_of(std::span<const std::uint64_t> durations) {
  Spread all;
  for (const std::uint64_t duration : durations) all.add(static_cast<double>(duration));
  return all;
}

}  // namespace

void CostMeter::Totals::add(const Stretch& stretch) {
  const std::span neighbours = stretch.beside;
  if (neighbours.size() < 2) return;
  const Spread usual = spread_of(neighbours);
  const double steps = stretch.inside.count + stretch.switching.count;
  steps_inside += stretch.inside.count;
  inside += stretch.inside.sum;
  beside += stretch.inside.count * usual.mean();
  excess += stretch.inside.sum + stretch.switching.sum - steps * usual.mean();

  // Where the pace changed meanwhile, either half of the neighbours may be the one to go by.
  const std::size_t half = neighbours.size() / 2;
  const double drift = usual.mean() - spread_of(neighbours.first(half)).mean();
  const double variance_of_usual = std::max(usual.sample_variance() / usual.count, drift * drift);
  const double variance_of_step =
      (stretch.inside.count < 2 ? usual : stretch.inside).sample_variance();
  variance_of_excess += steps * variance_of_step + steps * steps * variance_of_usual;
}

void CostMeter::add_step(model::Traced traced, std::uint64_t duration) {
  if (traced == model::Traced::no) {
    if (untraced_.size() == steps_on_each_side) {
      untraced_.pop_front();
    } else {
      latest_.beside.push_back(duration);
    }
    untraced_.push_back(duration);
    return;
  }
  if (!untraced_.empty()) {
    earlier_.add(latest_);
    latest_ = {.beside = {untraced_.begin(), untraced_.end()}};
    untraced_.clear();
  }
  (traced == model::Traced::wholly ? latest_.inside : latest_.switching)
      .add(static_cast<double>(duration));
}

std::optional<TracingCost> CostMeter::cost() const {
  Totals all = earlier_;
  all.add(latest_);
  if (all.steps_inside < 2) return std::nullopt;
  return TracingCost{static_cast<std::uint64_t>(all.steps_inside),
                     whole_nanoseconds(all.inside / all.steps_inside),
                     whole_nanoseconds(all.beside / all.steps_inside),
                     whole_nanoseconds(all.excess),
                     whole_nanoseconds(2 * std::sqrt(all.variance_of_excess))};
}

}  // namespace warpsight::report
