// Tells the warm-up from the steady state, and says what was different in the slow steps.
#include <algorithm>
#include <map>
#include <span>

#include "report/budget/step_log.hpp"

namespace warpsight::report {
namespace {

std::uint64_t time_compiling(const Cells& cells, const Charges& charges) {
  std::uint64_t time = 0;
  for (const auto& [id, cell] : cells) {
    if (is_in_budget(charges[id].use) && charges[id].cause() == Cause::compilation)
      time += cell.time;
  }
  return time;
}

using TimeByCause = std::map<Cause, std::map<Place, double>>;

void add_times(TimeByCause& times, const Cells& cells, double weight, const Charges& charges,
               const resolve::Places& places) {
  for (const auto& [id, cell] : cells) {
    if (const Charge charge = charges[id]; is_in_budget(charge.use))
      times[charge.cause()][places.of(charge.stack)] += weight * static_cast<double>(cell.time);
  }
}

/// `extra` is the step's time less that of the others.
void name_difference(SlowStep& step, const TimeByCause& extra) {
  double most = 0;
  for (const auto& [cause, by_place] : extra) {
    double sum = 0;
    for (const auto& [place, time] : by_place) sum += time;
    if (sum <= most) continue;
    most = sum;
    step.cause = cause;
    step.place =
        std::ranges::max_element(by_place, {}, [](const auto& row) { return row.second; })->first;
  }
  step.extra_ns = static_cast<std::uint64_t>(most);
}

}  // namespace

std::uint64_t StepLog::percentile_from(std::size_t first, unsigned percent) const {
  const auto leading = std::span(leading_).subspan(first);
  if (later_durations_.count() > later_exact_.size()) {
    Distribution durations = later_durations_;
    for (const Step& step : leading) durations.add(step.duration);
    return durations.percentile(percent);
  }
  std::vector<std::uint64_t> durations = later_exact_;
  for (const Step& step : leading) durations.push_back(step.duration);
  const auto nearest =
      durations.begin() + static_cast<std::ptrdiff_t>((durations.size() * percent + 99) / 100 - 1);
  std::ranges::nth_element(durations, nearest);
  return *nearest;
}

std::size_t StepLog::count_warm_up(const Charges& charges) const {
  // torch.compile traces in the first step and records its graphs in the next two. A program that
  // goes on compiling is not warming up.
  constexpr std::size_t steps_to_compile = 3;
  if (wanted_) return 0;
  const std::uint64_t median = percentile_from(0, 50);
  // Nothing marks where the first of an optimizer's steps began.
  std::size_t warm_up = rule_.opening == model::no_value && count_ > 1 && !in_windows_ ? 1 : 0;
  for (std::size_t index = 0; index < std::min<std::size_t>(leading_.size(), count_ / 2); ++index) {
    const Step& step = leading_[index];
    const std::uint64_t compiling = time_compiling(step.cells, charges);
    const bool slow = is_slow_step(step.duration, median);
    const bool compiles = slow && compiling * 2 > step.duration - median;
    if (index >= steps_to_compile && (compiles || index > warm_up)) break;
    if (compiles || (slow && index <= warm_up)) warm_up = index + 1;
  }
  return std::min(warm_up, leading_.size() - 1);
}

std::optional<std::pair<Steps, Cells>> StepLog::summary(const Charges& charges,
                                                        const resolve::Places& places,
                                                        std::int64_t origin) const {
  if (leading_.empty()) return std::nullopt;
  Steps steps;
  steps.count = count_;
  steps.warmup_count = count_warm_up(charges);
  const auto steady = std::span(leading_).subspan(steps.warmup_count);
  steps.measured = steady.size() + later_durations_.count();
  steps.first_measured = steady.front().number;
  steps.from = steady.front().start;
  steps.until = until_;
  steps.startup_ns = static_cast<std::uint64_t>(std::max<std::int64_t>(steps.from - origin, 0));
  steps.bars = bars_.all();
  if (in_windows_) steps.scope = Steps::Scope::windows;
  steps.compiling = compiling_before_;
  for (const Step& step : std::span(leading_).first(steps.warmup_count))
    steps.compiling += time_compiling(step.cells, charges);

  Ledger total = later_;
  Spread spread = later_spread_;
  std::vector<const Step*> slow;
  for (const Step& step : steady) {
    total.add(step.cells);
    spread.add(static_cast<double>(step.duration));
    slow.push_back(&step);
  }
  for (const auto& [id, cell] : total.cells())
    steps.total_ns += is_in_budget(charges[id].use) ? cell.time : 0;
  const auto measured = static_cast<double>(steps.measured);
  steps.mean_ns = steps.total_ns / steps.measured;
  steps.deviation = spread.deviation();

  for (const Step& step : slowest_) slow.push_back(&step);
  std::ranges::stable_sort(slow, std::greater{}, &Step::duration);
  steps.max_ns = slow.front()->duration;
  steps.median_ns = std::min(percentile_from(steps.warmup_count, 50), steps.max_ns);
  steps.p99_ns = std::min(percentile_from(steps.warmup_count, 99), steps.max_ns);
  steps.middle_half =
      percentile_from(steps.warmup_count, 75) - percentile_from(steps.warmup_count, 25);
  std::erase_if(slow,
                [&](const Step* step) { return !is_slow_step(step->duration, steps.median_ns); });
  if (slow.size() > Steps::most_slow) slow.resize(Steps::most_slow);

  // The usual step is the mean of those that are not listed.
  const double weight = 1 / (measured - static_cast<double>(slow.size()));
  TimeByCause less_usual;
  if (!slow.empty()) add_times(less_usual, total.cells(), -weight, charges, places);
  for (const Step* step : slow) add_times(less_usual, step->cells, weight, charges, places);
  for (const Step* step : slow) {
    TimeByCause extra = less_usual;
    add_times(extra, step->cells, 1, charges, places);
    name_difference(steps.slow.emplace_back(SlowStep{step->number, step->duration}), extra);
  }
  return std::pair(std::move(steps), total.cells());
}

}  // namespace warpsight::report
