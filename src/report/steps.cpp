#include "report/steps.hpp"

#include <algorithm>

namespace warpsight {

bool report::Budget::is_wait_of_library(Cause cause, const Place& place) const {
  return cause == Cause::synchronization && framework == Framework::pytorch && !place.file &&
         std::ranges::any_of(rows, [](const BudgetRow& row) { return row.place.file.has_value(); });
}

void report::StepBars::add(const Steps::Bar& step) {
  constexpr std::size_t most_bars = 512;
  const auto join = [](Steps::Bar& bar, const Steps::Bar& next) {
    bar.steps += next.steps;
    bar.total += next.total;
    bar.communicating += next.communicating;
    bar.longest = std::max(bar.longest, next.longest);
  };
  if (!bars_.empty() && bars_.back().steps < steps_per_bar_) return join(bars_.back(), step);
  if (bars_.size() == most_bars) {
    for (std::size_t pair = 0; pair < most_bars / 2; ++pair) {
      bars_[pair] = bars_[2 * pair];
      join(bars_[pair], bars_[2 * pair + 1]);
    }
    bars_.resize(most_bars / 2);
    steps_per_bar_ *= 2;
  }
  bars_.push_back(step);
}

std::string_view to_string(Cause cause) {
  switch (cause) {
    case Cause::compute:
      return "compute";
    case Cause::communication:
      return "communication";
    case Cause::copy:
      return "copy";
    case Cause::data_loading:
      return "data_loading";
    case Cause::synchronization:
      return "synchronization";
    case Cause::launch:
      return "launch";
    case Cause::allocation:
      return "allocation";
    case Cause::garbage_collection:
      return "garbage_collection";
    case Cause::compilation:
      return "compilation";
    case Cause::checkpoint:
      return "checkpoint";
    case Cause::host:
      return "host";
    case Cause::recording:
      return "recording";
    case Cause::gil:
      return "gil";
    case Cause::lock:
      return "lock";
    case Cause::migration:
      return "migration";
    case Cause::io:
      return "io";
    case Cause::unknown:
      break;
  }
  return "unknown";
}

std::string_view to_string(StepSource source) {
  if (source == StepSource::optimizer) return "optimizer";
  if (source == StepSource::loop) return "loop";
  return source == StepSource::range ? "range" : "launches";
}

}  // namespace warpsight
