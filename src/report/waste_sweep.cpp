#include "report/waste_sweep.hpp"

#include <algorithm>
#include <numeric>

#include "base/sort_runs.hpp"

namespace warpsight::report {
namespace {

constexpr std::size_t max_windows = 128;
// About as many launches as the driver queues, and so as far as a host can get ahead.
constexpr std::uint64_t longest_queue = 1024;
// A gap of up to this before a tiny copy is the cost of asking for it.
constexpr std::int64_t longest_copy_gap = 100'000;

}  // namespace

void Stakes::add(const Stakes& more) {
  for (std::size_t cause = 0; cause < waste_count; ++cause) {
    by_cause[cause].time += more.by_cause[cause].time;
    by_cause[cause].count += more.by_cause[cause].count;
  }
  for (const auto& [key, time] : more.by_site) by_site[key] += time;
  span += more.span;
  operations += more.operations;
  if (more.longest_gap > longest_gap) {
    longest_gap = more.longest_gap;
    longest_gap_start = more.longest_gap_start;
  }
}

void WasteSweep::add(const model::Kernel& kernel, const KernelTraits& traits) {
  kernels_.push_back({kernel.start, kernel.end(), kernel.name, Kind::kernel, Waste::small_grids,
                      traits.launched_singly ? traits.launched_at : model::no_value,
                      traits.unreached, traits.site});
}

void WasteSweep::add_transfer(const model::GpuWork& work, bool tiny, model::SiteId site) {
  if (!work.timed()) return;
  others_.push_back({work.start,
                     work.end(),
                     {},
                     tiny ? Kind::tiny_copy : Kind::transfer,
                     {},
                     model::no_value,
                     0,
                     site});
}

void WasteSweep::add_call(const resolve::Cause& call, Waste cause) {
  others_.push_back({call.call_start, call.call_start + call.call_duration, call.api, Kind::call,
                     cause, model::no_value, 0, call.site});
}

void WasteSweep::add_pause(std::int64_t time) { others_.push_back({time, time, {}, Kind::pause}); }

void WasteSweep::settle(std::int64_t time) {
  if (kernels_.size() + others_.size() >= 1024 + left_last_time_ * 5 / 4) fold_before(time);
}

void WasteSweep::fold_before(std::int64_t time) {
  sort_runs(kernels_);
  sort_runs(others_);
  const auto kernels_end = std::lower_bound(kernels_.begin(), kernels_.end(), Moment{time});
  const auto others_end = std::lower_bound(others_.begin(), others_.end(), Moment{time});
  auto other = others_.begin();
  for (auto kernel = kernels_.begin(); kernel != kernels_end; ++kernel) {
    while (other != others_end && other->start <= kernel->start) take(*other++);
    take(*kernel);
  }
  while (other != others_end) take(*other++);
  kernels_.erase(kernels_.begin(), kernels_end);
  others_.erase(others_.begin(), others_end);
  left_last_time_ = kernels_.size() + others_.size();
  if (time != model::end_of_time) return;
  kernels_.shrink_to_fit();
  others_.shrink_to_fit();
}

void WasteSweep::charge(const Moment& culprit, std::int64_t time) {
  if (time <= 0) return;
  walk_.pending.charge(culprit.cause, culprit.site, time);
  walk_.any_pending = true;
  blame_[{culprit.cause, culprit.name}] += time;
}

void WasteSweep::pass_time(std::int64_t until) {
  std::int64_t from = std::max(walk_.now, walk_.kernels_until);
  walk_.now = std::max(walk_.now, until);
  if (!walk_.started || from >= until) return;
  if (walk_.call.end > from) {
    // To wait for a copy wastes nothing. To be held up by one does.
    const bool waits = walk_.call.cause == Waste::blocking_synchronization ||
                       walk_.call.cause == Waste::allocation_in_loop;
    const std::int64_t end = std::min(until, walk_.call.end);
    charge(walk_.call, end - (waits ? std::max(from, walk_.work_until) : from));
    from = end;
  }
  const std::int64_t idle = std::max<std::int64_t>(until - std::max(from, walk_.work_until), 0);
  const std::int64_t credited = std::min(idle, walk_.credit);
  charge(walk_.creditor, credited);
  walk_.credit -= credited;
  walk_.unexplained += idle - credited;
}

void WasteSweep::take(const Moment& moment) {
  if (moment.kind == Kind::pause) {
    walk_ = {};
    return;
  }
  pass_time(moment.start);
  if (moment.kind != Kind::call) return take_work(moment);
  // A call with several copies comes once for each.
  if (!walk_.started || std::exchange(walk_.latest_call, moment) == moment) return;
  ++walk_.pending[moment.cause].count;
  walk_.any_pending = true;
  if (moment.end > walk_.call.end) walk_.call = moment;
  if (moment.end - moment.start < walk_.credit) return;
  walk_.creditor = moment;
  walk_.credit = moment.end - moment.start;
  walk_.operations_on_credit = 0;
}

Stakes& WasteSweep::window_of_next_operation() {
  if (!windows_.empty() && windows_.back().operations < operations_per_window_)
    return windows_.back();
  if (windows_.size() == max_windows) {
    for (std::size_t pair = 0; pair < max_windows / 2; ++pair) {
      if (pair > 0) windows_[pair] = std::move(windows_[2 * pair]);
      windows_[pair].add(windows_[2 * pair + 1]);
    }
    windows_.resize(max_windows / 2);
    operations_per_window_ *= 2;
  }
  return windows_.emplace_back();
}

void WasteSweep::close_gap(const Moment& work, Stakes& window) {
  const std::int64_t gap = work.start - walk_.work_until;
  const std::int64_t unexplained = std::exchange(walk_.unexplained, 0);
  const auto count = [&](Waste cause, std::int64_t time) {
    window.charge(cause, work.site, time);
    ++window[cause].count;
  };
  if (work.kind == Kind::tiny_copy) {
    const std::int64_t from = gap > 0 && gap <= longest_copy_gap ? walk_.work_until : work.start;
    count(Waste::tiny_copies,
          std::max<std::int64_t>(work.end - std::max(from, walk_.work_until), 0));
  }
  if (gap >= shortest_long_gap) {
    count(Waste::gpu_gaps, gap);
    if (gap > window.longest_gap) {
      window.longest_gap = gap;
      window.longest_gap_start = walk_.work_until;
    }
  } else if (gap > longest_launch_gap) {
    if (unexplained > 0) count(Waste::low_utilization, unexplained);
  } else if (unexplained > 0 && work.launched_at > walk_.work_until) {
    count(Waste::launch_bound, unexplained);
  }
}

void WasteSweep::take_work(const Moment& work) {
  if (!std::exchange(walk_.started, true)) walk_.work_until = walk_.kernels_until = work.start;
  Stakes& window = window_of_next_operation();
  if (const Moment& small = walk_.small_kernel; small.unreached > 0 && work.kind == Kind::kernel) {
    const auto alone = static_cast<double>(std::min(small.end, work.start) - small.start);
    charge(small, static_cast<std::int64_t>(alone * small.unreached));
    ++walk_.pending[Waste::small_grids].count;
    walk_.small_kernel = {};
  }
  if (std::exchange(walk_.any_pending, false)) window.add(std::exchange(walk_.pending, {}));
  close_gap(work, window);
  ++window.operations;
  window.span += std::max<std::int64_t>(work.end - walk_.work_until, 0);
  if (++walk_.operations_on_credit > longest_queue) walk_.credit = 0;
  if (work.kind == Kind::kernel) {
    if (work.unreached > 0 && work.start >= walk_.kernels_until) walk_.small_kernel = work;
    walk_.kernels_until = std::max(walk_.kernels_until, work.end);
  }
  walk_.work_until = std::max(walk_.work_until, work.end);
}

std::vector<Stakes>::iterator WasteSweep::first_steady_window() {
  std::uint64_t operations = 0;
  for (const Stakes& window : windows_) operations += window.operations;
  auto first = windows_.begin();
  for (std::uint64_t passed = 0; passed * 10 < operations; ++first) passed += first->operations;
  return first;
}

// The start-up is now known, so one table of sites will do.
void WasteSweep::finish() {
  fold_before(model::end_of_time);
  const auto first = first_steady_window();
  decltype(Stakes::by_site) steady;
  for (auto window = windows_.begin(); window != windows_.end(); ++window) {
    for (const auto& [key, time] : std::exchange(window->by_site, {})) {
      if (window >= first) steady[key] += time;
    }
  }
  if (!windows_.empty()) windows_.back().by_site = std::move(steady);
}

WasteSummary WasteSweep::summary(const resolve::Resolver& resolver, std::int64_t origin) const {
  WasteSweep rest = *this;
  rest.finish();
  const auto first = rest.first_steady_window();
  Stakes steady;
  for (auto window = first; window != rest.windows_.end(); ++window) steady.add(*window);
  WasteSummary summary{{}, steady.span, steady.longest_gap, steady.longest_gap_start - origin};
  for (std::size_t index = 0; index < waste_count; ++index) {
    const auto waste = static_cast<Waste>(index);
    if (steady[waste].time == 0) continue;
    std::vector<std::uint64_t> times{0, 0};
    for (auto window = first; window != rest.windows_.end(); ++window)
      times.push_back((*window)[waste].time);
    std::sort(times.begin(), times.end());
    std::pair<std::uint64_t, std::string> most;
    for (const auto& [key, time] : rest.blame_) {
      if (key.first == waste && time >= most.first)
        most = std::max(most, {time, resolve::full_kernel_name(resolver.dictionary(), key.second)});
    }
    summary.losses[waste] = {steady[waste].time, steady[waste].count,
                             std::accumulate(times.begin(), times.end() - 2, std::uint64_t{0}),
                             most.second};
  }
  std::map<std::pair<Waste, Place>, std::uint64_t> by_place;
  for (const auto& [key, time] : steady.by_site)
    by_place[{static_cast<Waste>(key & 0xffU),
              resolver.places().of(static_cast<model::SiteId>(key >> 8U))}] += time;
  for (const auto& [key, time] : by_place) {
    WasteSummary::Loss& loss = summary.losses[key.first];
    if (key.second.file && time > loss.time_at_place)
      std::tie(loss.place, loss.time_at_place) = std::tie(key.second, time);
  }
  return summary;
}

}  // namespace warpsight::report
