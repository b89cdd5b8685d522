#include "report/standby/host_steps.hpp"

namespace warpsight::report {
namespace {

SlowStep explained(const HostSteps::Step& step, const Profile& all, std::uint64_t median,
                   const resolve::Places& places) {
  const std::uint64_t excess = step.duration - median;
  const HostLine line = step.detail.most_grown(all, places);
  // A line can seem to gain the time of one sample by chance.
  std::uint64_t sampled = 0;
  for (const auto& [key, time] : step.detail.times) sampled += time;
  const std::uint64_t two_samples = 2 * sampled / std::max<std::uint64_t>(step.detail.samples, 1);
  if (line.time < std::max(excess / 3, two_samples))
    return {step.number, step.duration, Cause::unknown, {}, excess};
  return {step.number, step.duration, line.cause, line.place, std::min(line.time, excess)};
}

}  // namespace

std::pair<Steps, Profile> summarise(const HostSteps& steps, const resolve::Places& places,
                                    std::int64_t origin) {
  // The first step has no start, and so is not among these. If more are missing, --keep deleted
  // them.
  const bool has_start_up = steps.first_number() == 2;
  HostSteps::Summary summary =
      steps.summary(has_start_up ? HostSteps::Start::whole : HostSteps::Start::steady, origin);
  Steps& result = summary.steps;
  result.scope = Steps::Scope::host;
  result.count = steps.last_number();
  result.warmup_count = has_start_up ? result.first_measured - 1 : 0;
  result.compiling = 0;
  for (const HostSteps::Step* step : summary.slow)
    result.slow.push_back(explained(*step, summary.measured, result.median_ns, places));
  return {std::move(result), std::move(summary.measured)};
}

}  // namespace warpsight::report
