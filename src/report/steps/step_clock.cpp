#include "report/steps/step_clock.hpp"

#include <algorithm>

namespace warpsight::report {

void LaunchLags::keep(const resolve::Kernel& kernel) {
  constexpr std::size_t most_kept = 256;
  kept_.push_back({kernel.cause ? kernel.cause->call_start : kernel->start, kernel->start});
  if (kept_.size() < most_kept) return;
  for (std::size_t at = 0; at < most_kept / 2; ++at) kept_[at] = kept_[2 * at];
  kept_.resize(most_kept / 2);
  stride_ *= 2;
}

std::optional<StepClock> StepClock::of(const Steps& steps, const LaunchLags& lags,
                                       std::span<const std::int64_t> resumed) {
  std::int64_t from = steps.from;
  for (const std::int64_t time : resumed) from = time < steps.until ? std::max(from, time) : from;
  StepClock clock;
  for (const auto& [launched, ran] : lags.kept()) {
    const auto next = std::ranges::upper_bound(steps.bars, ran, {}, &Steps::Bar::start);
    if (ran < from || ran > steps.until || next == steps.bars.begin()) continue;
    const Steps::Bar& bar = *(next - 1);
    const double part = static_cast<double>(ran - bar.start) / static_cast<double>(bar.total + 1);
    clock.points_.emplace_back(launched, static_cast<double>(bar.first_step) +
                                             static_cast<double>(bar.steps) * std::min(part, 1.0));
  }
  if (clock.points_.size() < 2) return std::nullopt;
  std::ranges::sort(clock.points_);
  double latest = 0;
  for (auto& [time, step] : clock.points_) step = latest = std::max(latest, step);
  return clock;
}

StepClock StepClock::of(const Steps& steps) {
  StepClock clock;
  const auto add = [&](std::int64_t time, std::uint64_t step) {
    if (clock.points_.empty() || time > clock.until())
      clock.points_.emplace_back(time, static_cast<double>(step));
  };
  add(steps.from, steps.first_measured);
  for (const Steps::Bar& bar : steps.bars) add(bar.start, bar.first_step);
  add(steps.until, steps.count + 1);
  return clock;
}

double StepClock::step_at(std::int64_t time) const {
  const auto next =
      std::ranges::upper_bound(points_, time, {}, [](auto& point) { return point.first; });
  if (next == points_.begin()) return next->second;
  const auto [since, step] = *(next - 1);
  if (next == points_.end()) return step;
  return step + (next->second - step) * static_cast<double>(time - since) /
                    static_cast<double>(next->first - since);
}

}  // namespace warpsight::report
