#include "findings/waste_rule.hpp"

#include <algorithm>
#include "findings/advice.hpp"

namespace warpsight::findings {
namespace {

// Idle time is what the kernels leave, so it is as much in doubt as their time.
bool is_within_error(std::uint64_t idle_time, const report::DeviceRow& gpu) {
  return static_cast<double>(idle_time) <
         gpu.usual_error * static_cast<double>(gpu.budget.kernel_time());
}

fact::Stake::Whole whole_of(const report::Report& report) {
  using enum fact::Stake::Whole;
  if (report.has_only_windows()) return windows;
  return report.coverage.skips_time() || report.run.attached ? recorded : after_startup;
}

}  // namespace

Findings WasteRule::apply(const report::Report& report) const {
  constexpr std::uint64_t least_time_at_stake = 1'000'000;
  Findings found;
  for (const report::DeviceRow& gpu : report.devices) {
    const report::WasteSummary& summary = gpu.waste;
    if (!summary.losses.contains(waste)) continue;
    const report::WasteSummary::Loss& loss = summary.losses.at(waste);
    const auto& [time, count, recurring, culprit, place, time_at_place, reason, steps, shapes] =
        loss;
    if (time < least_time_at_stake || count < least_count ||
        !gpu.budget.has_share(time, least_percent))
      continue;
    if (cause_of(waste) != Cause::compute && is_within_error(time, gpu)) continue;
    // A library that sets itself up late is slow once or twice, and no habit to mend.
    if (least_count > 1 && recurring * 200 < least_percent * gpu.budget.total) continue;
    // A loss that lies over other rows, as a chain of kernels does, can begin before the budget.
    const std::uint64_t stake = std::min(time, gpu.budget.total);
    found.push_back(
        {evidence,
         remedy,
         {{"count", fact::Count{count}},
          {"gaps", fact::Count{count, "gap"}},
          {"steps", fact::Count{steps, "step"}},
          {"culprit", fact::Function{culprit}},
          {"stake", fact::Stake{stake, gpu.budget.percent_of(stake), whole_of(report)}},
          {"longest", fact::Time{static_cast<std::uint64_t>(summary.longest_gap)}},
          {"start", fact::Time{static_cast<std::uint64_t>(summary.longest_gap_start)}},
          {"part", fact::Share{time_at_place, time}},
          {"share", fact::Share{time, gpu.budget.kernel_time() + gpu.budget.untimed_work}},
          {"shapes", shapes},
          {"multiprocessors", gpu.multiprocessors}},
         stake,
         gpu.metrics.device_id,
         std::nullopt,
         gpu.gpu,
         place,
         where,
         {},
         short_remedy,
         BudgetPart{waste, reason, place.file ? time_at_place : time, change, stake}});
    if (fit != nullptr && !fit(gpu, loss, found.back())) found.pop_back();
  }
  return found;
}

}  // namespace warpsight::findings
