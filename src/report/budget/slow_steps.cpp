#include "report/budget/slow_steps.hpp"

#include <algorithm>
#include <map>

namespace warpsight::report {
namespace {

using KeptStep = StepStatistics<Cells, Ledger>::Step;
/// A cause, and whether it is work with no time.
using CauseKey = std::pair<Cause, bool>;
using TimeByCause = std::map<CauseKey, std::map<Place, double>>;

// Any run has a few slow steps by chance.
constexpr std::uint64_t fewest_steps_with_tail = 20;
constexpr std::size_t fewest_steps_of_tail = 3;
// A line or a cause counts in a step if it has this part of the step's time above the median.
constexpr double least_part_of_excess = 0.2;

void add_times(TimeByCause& times, const Cells& cells, double weight, const Charges& charges,
               const resolve::Places& places) {
  for (const auto& [id, cell] : cells) {
    if (const Charge charge = charges[id]; is_in_budget(charge.use))
      times[{charge.cause(), charge.use == TimeUse::untimed_work}][places.of(charge.stack)] +=
          weight * static_cast<double>(cell.time);
  }
}

/// Each step's time less the mean of the other steps. Each stands for `stride` of the measured.
std::vector<TimeByCause> extra_times(std::span<const KeptStep* const> steps, std::uint64_t stride,
                                     const StepSummary& summary, const Charges& charges,
                                     const resolve::Places& places) {
  if (steps.empty()) return {};
  const double weight = 1 / static_cast<double>(summary.steps.measured - steps.size() * stride);
  TimeByCause less_usual;
  add_times(less_usual, summary.measured.cells(), -weight, charges, places);
  for (const KeptStep* step : steps)
    add_times(less_usual, step->detail, weight * static_cast<double>(stride), charges, places);
  std::vector<TimeByCause> extras;
  for (const KeptStep* step : steps)
    add_times(extras.emplace_back(less_usual), step->detail, 1, charges, places);
  return extras;
}

void name_difference(SlowStep& step, const TimeByCause& extra) {
  double most = 0;
  for (const auto& [cause, by_place] : extra) {
    double sum = 0;
    for (const auto& [place, time] : by_place) sum += time;
    if (sum <= most) continue;
    most = sum;
    std::tie(step.cause, step.untimed_work) = cause;
    step.place =
        std::ranges::max_element(by_place, {}, [](const auto& row) { return row.second; })->first;
  }
  step.extra_ns = static_cast<std::uint64_t>(most);
}

/// The mean of a row's extra times, which are by step of the tail. Empty if too few steps show it.
std::optional<std::uint64_t> recurring_extra(std::span<const double> extras,
                                             const StepSummary& summary) {
  const auto excess_of = [&](std::size_t at) {
    return static_cast<double>(summary.tail[at]->duration - summary.steps.median_ns);
  };
  std::size_t showing = 0;
  double mean = 0;
  for (std::size_t at = 0; at < extras.size(); ++at) {
    showing += extras[at] >= least_part_of_excess * excess_of(at) ? 1 : 0;
    mean += extras[at] / static_cast<double>(extras.size());
  }
  // A line that gains in some steps can lose as much in the others.
  if (showing < std::max(fewest_steps_of_tail, extras.size() / 5) ||
      mean < excess_of(extras.size() / 2) / 10)
    return std::nullopt;
  return static_cast<std::uint64_t>(mean);
}

}  // namespace

std::vector<SlowStep> explain_slow_steps(const StepSummary& summary, const Charges& charges,
                                         const resolve::Places& places) {
  std::vector<SlowStep> slow;
  for (const TimeByCause& extra : extra_times(summary.slow, 1, summary, charges, places)) {
    const KeptStep& step = *summary.slow[slow.size()];
    name_difference(slow.emplace_back(SlowStep{step.number, step.duration}), extra);
  }
  return slow;
}

std::vector<TailEntry> explain_tail(const StepSummary& summary, const Charges& charges,
                                    const resolve::Places& places) {
  const Steps& steps = summary.steps;
  // Stalls that are too rare for the percentile can still take much of the time.
  std::uint64_t excess = 0;
  for (const KeptStep* step : summary.slow) excess += step->duration - steps.median_ns;
  if (steps.measured < fewest_steps_with_tail ||
      (!is_slow_step(steps.p99_ns, steps.median_ns) && excess * 10 < steps.total_ns))
    return {};
  const std::vector<TimeByCause> extras =
      extra_times(summary.tail, summary.tail_stride, summary, charges, places);
  std::map<CauseKey, std::map<Place, std::vector<double>>> by_step;
  for (std::size_t at = 0; at < extras.size(); ++at) {
    for (const auto& [cause, by_place] : extras[at]) {
      for (const auto& [place, time] : by_place)
        by_step[cause].try_emplace(place, extras.size()).first->second[at] = time;
    }
  }
  std::vector<TailEntry> tail;
  for (const auto& [key, by_place] : by_step) {
    const auto [cause, untimed] = key;
    // The line that came after idle time of unknown cause is not known to be at fault.
    const bool has_lines = cause != Cause::unknown || untimed;
    std::vector<double> elsewhere(extras.size());
    for (const auto& [place, times] : by_place) {
      const auto extra = has_lines && place.file ? recurring_extra(times, summary) : std::nullopt;
      if (extra) {
        tail.push_back({cause, place, *extra, untimed});
      } else {
        std::ranges::transform(elsewhere, times, elsewhere.begin(), std::plus{});
      }
    }
    if (const auto extra = recurring_extra(elsewhere, summary))
      tail.push_back({cause, {}, *extra, untimed});
  }
  return tail;
}

std::optional<TailEntry> explain_interruptions(const Steps& steps,
                                               const Distribution& interruptions,
                                               const KindRow& other, const Cells& cells_of_other,
                                               const Charges& charges) {
  const std::uint64_t count = interruptions.count();
  // What comes before most steps is usual, and what comes before under 1% is past the percentile.
  if (steps.measured < fewest_steps_with_tail || count < fewest_steps_of_tail ||
      count * 2 > steps.count || count * 100 < steps.count)
    return std::nullopt;
  // The mean would have the other kind's warm-up in it.
  const std::uint64_t extra = interruptions.percentile(50);
  if (!is_slow_step(steps.median_ns + extra, steps.median_ns)) return std::nullopt;
  std::map<CauseKey, std::uint64_t> times{{{Cause::unknown, false}, 0}};
  for (const auto& [id, cell] : cells_of_other) {
    if (const Charge charge = charges[id]; is_in_budget(charge.use))
      times[{charge.cause(), charge.use == TimeUse::untimed_work}] += cell.time;
  }
  const auto [cause, untimed] =
      std::ranges::max_element(times, {}, [](const auto& row) { return row.second; })->first;
  return TailEntry{cause, other.place, extra, untimed, other.name};
}

}  // namespace warpsight::report
