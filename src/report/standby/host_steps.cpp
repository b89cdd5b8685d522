#include "report/standby/host_steps.hpp"

#include <span>

namespace warpsight::report {
namespace {

std::uint64_t duration_of(const HostSteps::Step& step) { return step.profile.duration; }

SlowStep explained(const HostSteps::Step& step, const Profile& all, std::uint64_t median,
                   const resolve::Places& places) {
  const std::uint64_t excess = duration_of(step) - median;
  const HostLine line = step.profile.most_grown(all, places);
  // A line can seem to gain the time of one sample by chance.
  std::uint64_t sampled = 0;
  for (const auto& [key, time] : step.profile.times) sampled += time;
  const std::uint64_t two_samples = 2 * sampled / std::max<std::uint64_t>(step.samples, 1);
  if (line.time < std::max(excess / 3, two_samples))
    return {step.number, duration_of(step), Cause::unknown, {}, excess};
  return {step.number, duration_of(step), line.cause, line.place, std::min(line.time, excess)};
}

}  // namespace

void HostSteps::add(const Step& step) {
  constexpr std::size_t leading_steps = 16;
  const std::uint64_t duration = duration_of(step);
  last_number_ = step.number;
  until_ = step.start + static_cast<std::int64_t>(duration);
  total_ += duration;
  bars_.add({step.number, 1, step.start, duration, duration});
  if (leading_.size() < leading_steps) return leading_.push_back(step);
  later_.add(step.profile);
  later_durations_.add(duration);
  later_spread_.add(static_cast<double>(duration));
  if (slowest_.size() == Steps::most_slow) {
    if (duration <= duration_of(slowest_.back())) return;
    slowest_.pop_back();
  }
  slowest_.insert(std::ranges::upper_bound(slowest_, duration, std::greater{}, duration_of), step);
}

// The first step has no start, and so is not among these. torch.compile is slow in two more.
std::size_t HostSteps::count_warm_up() const {
  Distribution durations = later_durations_;
  for (const Step& step : leading_) durations.add(duration_of(step));
  const std::uint64_t median = durations.percentile(50);
  const std::size_t most = std::min<std::uint64_t>(leading_.size() - 1, durations.count() / 2);
  std::size_t warm_up = 0;
  for (std::size_t at = 0; leading_.front().number == 2 && at < most; ++at) {
    if (at >= 2 && at > warm_up) break;
    if (is_slow_step(duration_of(leading_[at]), median)) warm_up = at + 1;
  }
  return warm_up;
}

std::pair<Steps, Profile> HostSteps::summary(const resolve::Places& places,
                                             std::int64_t origin) const {
  const auto steady = std::span(leading_).subspan(count_warm_up());
  Profile all = later_;
  Distribution durations = later_durations_;
  Spread spread = later_spread_;
  std::vector<const Step*> slow;
  for (const Step& step : steady) {
    all.add(step.profile);
    durations.add(duration_of(step));
    spread.add(static_cast<double>(duration_of(step)));
    slow.push_back(&step);
  }
  for (const Step& step : slowest_) slow.push_back(&step);
  std::ranges::stable_sort(slow, std::greater{}, [](auto* step) { return duration_of(*step); });

  Steps steps;
  steps.scope = Steps::Scope::host;
  steps.count = last_number_;
  steps.first_measured = steady.front().number;
  // Otherwise --keep has deleted the start.
  steps.warmup_count = leading_.front().number == 2 ? steps.first_measured - 1 : 0;
  steps.measured = all.steps;
  steps.from = steady.front().start;
  steps.until = until_;
  steps.startup_ns = static_cast<std::uint64_t>(std::max<std::int64_t>(steps.from - origin, 0));
  steps.total_ns = all.duration;
  steps.mean_ns = all.mean_step();
  steps.deviation = spread.deviation();
  steps.max_ns = duration_of(*slow.front());
  steps.median_ns = std::min(durations.percentile(50), steps.max_ns);
  steps.p99_ns = std::min(durations.percentile(99), steps.max_ns);
  steps.middle_half = durations.percentile(75) - durations.percentile(25);
  steps.bars = bars_.all();
  for (const Step* step : slow) {
    if (steps.slow.size() < Steps::most_slow && is_slow_step(duration_of(*step), steps.median_ns))
      steps.slow.push_back(explained(*step, all, steps.median_ns, places));
  }
  return {std::move(steps), std::move(all)};
}

}  // namespace warpsight::report
