#include "report/budget/gpu_walk.hpp"

#include <algorithm>

#include "base/sort_runs.hpp"

namespace warpsight::report {
namespace {

// A gap of up to this before a tiny copy is the cost of asking for it.
constexpr std::int64_t longest_copy_gap = 100'000;
// Work that was asked for starts within this, unless it waits for something that is not seen.
constexpr std::int64_t longest_start = 100'000;
// Past this many calls, samples and ranges, a gap is charged without waiting for its end.
constexpr std::size_t most_kept_in_gap = 4096;
// The start and the end of a stop are known to within this.
constexpr std::int64_t stop_precision = 100'000'000;

}  // namespace

void GpuWalk::settle(std::int64_t time, BudgetContext& context) {
  context_ = &context;
  if (kernels_.size() + others_.size() >= 1024 + left_last_time_ * 5 / 4) fold_before(time);
}

void GpuWalk::finish(BudgetContext& context) {
  context_ = &context;
  fold_before(model::end_of_time);
  close_last_ranges();
  flush();
  finder_.finish(context);
  // Assigning `{}` would keep their memory.
  kernels_ = std::vector<Moment>();
  others_ = std::vector<Moment>();
  state_ = {};
}

void GpuWalk::fold_before(std::int64_t time) {
  sort_runs(kernels_);
  sort_runs(others_);
  const auto kernels_end = std::ranges::lower_bound(kernels_, time, {}, &Moment::start);
  const auto others_end = std::ranges::lower_bound(others_, time, {}, &Moment::start);
  auto other = others_.begin();
  for (auto kernel = kernels_.begin(); kernel != kernels_end; ++kernel) {
    while (other != others_end && other->start <= kernel->start) take(*other++);
    take_work(*kernel);
  }
  while (other != others_end) take(*other++);
  kernels_.erase(kernels_.begin(), kernels_end);
  others_.erase(others_.begin(), others_end);
  left_last_time_ = kernels_.size() + others_.size();
}

void GpuWalk::take(const Moment& moment) {
  // What the host did before the first work may be a part of the first step.
  if (!began_ && moment.kind >= Moment::Kind::call && moment.kind <= Moment::Kind::sample)
    start_at(moment);
  switch (moment.kind) {
    case Moment::Kind::pause:
    case Moment::Kind::window:
      // Nothing is known from here to the next work, or in a new window to the next call.
      pass_busy_time(model::end_of_time);
      close_ranges();
      state_ = {.now = state_.now};
      if (moment.kind == Moment::Kind::window) next_window_ = moment.tag;
      began_ = moment.tag == 0 || next_window_ > 0;
      return;
    case Moment::Kind::stop:
      state_.stops.emplace_back(moment.start, moment.end);
      return;
    case Moment::Kind::call:
      take_call(moment);
      break;
    case Moment::Kind::range:
      state_.blame.add_range({moment.start, moment.end, moment.charge, moment.thread},
                             context_->charges);
      break;
    case Moment::Kind::sample:
      state_.blame.add_sample({moment.start, moment.start, moment.charge, moment.thread},
                              context_->charges);
      break;
    case Moment::Kind::marker:
      if (moment.marker == Entry::Kind::optimizer && !ends_a_new_step(moment)) return;
      state_.markers.push_back(moment);
      break;
    default:
      return take_work(moment);
  }
  if ((state_.blame.size() + state_.markers.size()) % most_kept_in_gap == most_kept_in_gap - 1)
    pass_silence(moment.start);
}

// Ranks that share a GPU each end the same step, in any order, and the first to do so counts. One
// that is far behind, as after a restart, takes over by stepping twice in a row.
bool GpuWalk::ends_a_new_step(const Moment& marker) {
  constexpr std::size_t most_steppers = 256;
  if (steppers_.size() > most_steppers) steppers_.clear();
  Stepper& own = steppers_[marker.thread];
  const bool takes_over = own.counted_then == optimizer_steps_ && own.steps + 2 < optimizer_steps_;
  const bool is_new = ++own.steps > optimizer_steps_ || takes_over;
  if (is_new) own.steps = ++optimizer_steps_;
  own.counted_then = optimizer_steps_;
  return is_new;
}

void GpuWalk::take_call(const Moment& call) {
  // A call with several copies comes once for each.
  if (!state_.started || std::exchange(state_.latest_call, call) == call) return;
  if (state_.blame.add_call({call.start, call.end, call.charge, call.thread}, context_->charges) !=
      call.charge) {
    return;
  }
  auto counted = std::ranges::find(state_.calls, call.charge, [](auto row) { return row.first; });
  if (counted == state_.calls.end()) counted = state_.calls.insert(counted, {call.charge, 0});
  ++counted->second;
}

void GpuWalk::start_at(const Moment& work) {
  began_ = state_.started = true;
  state_.busy_until = state_.now = std::max(state_.now, work.start);
  const std::int64_t called = work.called == model::no_value ? work.start : work.called;
  std::erase_if(state_.markers, [&](const Moment& marker) { return marker.start <= called; });
  enter({state_.now, std::exchange(next_window_, 0), {}, Entry::Kind::resume});
}

void GpuWalk::take_work(const Moment& work) {
  if (!state_.started) start_at(work);
  // Work that is asked for during a stop shows that another process keeps the GPU going.
  std::erase_if(state_.stops, [&](const auto& stop) {
    return stop.second <= state_.now || (work.called > stop.first + stop_precision &&
                                         work.called < stop.second - stop_precision);
  });
  pass_busy_time(work.start);
  const std::int64_t called = work.called == model::no_value ? work.start : work.called;
  // A copy on a stream of its own may run while the kernels of an earlier step still wait.
  if (work.kind != Moment::Kind::transfer || called >= state_.busy_until)
    state_.markers_due_until = called;
  const std::int64_t gap = work.start - state_.busy_until;
  if (work.start > state_.now) pass_gap(work);
  while (!state_.markers.empty() && state_.markers.front().start <= state_.markers_due_until)
    enter_first_marker();
  state_.markers_due_until = model::no_value;
  for (const auto& [charge, count] : state_.calls) enter({0, count, charge, Entry::Kind::overlay});
  state_.calls.clear();
  add_overlays(work, gap);

  const bool is_transfer = work.kind == Moment::Kind::transfer;
  enter({0, work.tag, work.charge, is_transfer ? Entry::Kind::transfer : Entry::Kind::kernel});
  State::Running& running = state_.running[model::index_of(work.kind)];
  if (work.end > running.until) running = {work.end, work.charge};
  state_.busy_until = std::max(state_.busy_until, work.end);
  if (is_transfer) state_.blame.pass_transfer(work.start, work.end);
  state_.blame.pass_work(work.thread, state_.busy_until);
}

void GpuWalk::pass_busy_time(std::int64_t until) {
  for (const State::Running& running : state_.running)
    spend(running.charge, std::min(until, running.until));
}

void GpuWalk::pass_gap(const Moment& work) {
  Charges& charges = context_->charges;
  const bool is_short = work.start - state_.busy_until <= longest_launch_gap;
  if (work.called == model::no_value && is_short) {
    spend(charges.like(work.charge, TimeUse::held_in_queue), work.start);
    return;
  }
  const std::int64_t issued =
      work.issued == model::no_value ? work.start : std::min(work.issued, work.start);
  if (issued > state_.now)
    blame_host({state_.now, issued, is_short, work.charge, work.by_graph, work.thread});
  std::int64_t rest = work.start - state_.now;
  if (rest > 0) {
    const TimeUse use = rest <= longest_start ? TimeUse::starting_work : TimeUse::held_in_queue;
    rest = spend(charges.like(work.charge, use), work.start);
  }
  const std::int64_t plain = std::exchange(state_.plain_idle, 0) + rest;
  const auto [time, charge] = std::exchange(state_.longest_plain, {});
  if (plain >= shortest_long_gap) {
    enter({plain, 1, charges.like(time > 0 ? charge : work.charge, TimeUse::long_gap),
           Entry::Kind::overlay});
  }
}

void GpuWalk::blame_host(const IdleBlame::Gap& gap) {
  const Charges& charges = context_->charges;
  // A gap counts once for each of its causes.
  std::array<bool, model::index_of(Cause::unknown) + 1> counted{};
  // Late launches are counted in kernels, and not in copies.
  counted.at(model::index_of(Cause::launch)) = charges[gap.next].use > TimeUse::collective;
  for (const auto& [id, until] : state_.blame.explain(gap, context_->charges)) {
    const Charge charge = charges[id];
    const bool is_call = charge.use < TimeUse::launching_late;
    const std::int64_t spent =
        spend(id, until,
              is_call || std::exchange(counted.at(model::index_of(charge.cause())), true) ? 0 : 1);
    if (charge.activity == Activity::none && charge.use != TimeUse::collecting_garbage &&
        charge.use != TimeUse::loading_module) {
      state_.plain_idle += spent;
      state_.longest_plain = std::max(state_.longest_plain, {spent, id});
    }
  }
}

void GpuWalk::pass_silence(std::int64_t until) {
  if (!state_.started) {
    state_ = {.now = state_.now};
    return;
  }
  // Work that is still queued may belong before the ranges that have closed meanwhile.
  if (until - state_.busy_until < shortest_long_gap) return;
  pass_busy_time(until);
  state_.markers_due_until = until;
  blame_host({state_.now, until, false, context_->charges.id_of({TimeUse::unseen_host})});
  while (!state_.markers.empty()) enter_first_marker();
  state_.markers_due_until = model::no_value;
  state_.blame.forget_before(until);
}

void GpuWalk::add_overlays(const Moment& work, std::int64_t gap) {
  const auto part_of = [](const Moment& moment, std::int64_t time) {
    return static_cast<std::int64_t>(static_cast<double>(time) * moment.overlay_part);
  };
  if (work.kind != Moment::Kind::transfer) {
    follow_chain(work, gap);
    if (const Moment& small = state_.small_kernel; small.overlay_part > 0) {
      const std::int64_t alone =
          std::max<std::int64_t>(std::min(small.end, work.start) - small.start, 0);
      enter({part_of(small, alone), 1, small.overlay, Entry::Kind::overlay});
      state_.small_kernel.overlay_part = 0;
    }
    if (work.overlay_part > 0 && work.start >= state_.running.front().until)
      state_.small_kernel = work;
  } else if (work.overlay_part > 0) {
    std::int64_t time =
        std::max<std::int64_t>(work.end - std::max(work.start, state_.busy_until), 0);
    if (context_->charges[work.overlay].use == TimeUse::tiny_copy && gap > 0 &&
        gap <= longest_copy_gap) {
      time += gap;
    }
    enter({part_of(work, time), 1, work.overlay, Entry::Kind::overlay});
  }
}

void GpuWalk::follow_chain(const Moment& kernel, std::int64_t gap) {
  constexpr std::uint32_t shortest_chain = 8;
  constexpr std::uint32_t longest_piece = 64;
  Charges& charges = context_->charges;
  State::Chain& chain = state_.chain;
  const Trait trait = charges[kernel.charge].trait;
  const bool is_link = trait == Trait::small_elementwise || trait == Trait::small_update;
  if (chain.length > 0 && (trait != charges[chain.first].trait || gap > longest_launch_gap ||
                           chain.length == longest_piece)) {
    if (chain.length >= shortest_chain) {
      Charge overlay = charges[chain.first];
      overlay.use = TimeUse::elementwise_chain;
      enter({chain.time, chain.length, charges.id_of(overlay), Entry::Kind::overlay});
    }
    chain = {};
  }
  if (!is_link) return;
  if (chain.length++ == 0) chain.first = kernel.charge;
  const std::int64_t from =
      chain.length > 1 ? state_.busy_until : std::max(state_.busy_until, kernel.start);
  chain.time += std::max<std::int64_t>(kernel.end - from, 0);
}

void GpuWalk::close_last_ranges() {
  if (!state_.started) return;
  pass_busy_time(model::end_of_time);
  flush();
  finder_.end_work();
  close_ranges();
}

void GpuWalk::close_ranges() {
  if (!state_.started || state_.markers.empty()) return;
  state_.markers_due_until = model::end_of_time;
  const Moment last = state_.markers.back();
  if (last.start > state_.now) {
    blame_host({state_.now, last.start, last.start - state_.now <= longest_launch_gap,
                context_->charges.id_of({TimeUse::unseen_host}), true, last.thread});
  }
  while (!state_.markers.empty()) enter_first_marker();
}

std::int64_t GpuWalk::spend(ChargeId charge, std::int64_t until, std::uint32_t count) {
  std::int64_t total = 0;
  const auto charge_until = [&](std::int64_t time) {
    if (time <= state_.now) return;
    const std::int64_t spent = time - std::exchange(state_.now, time);
    total += spent;
    if (held_ && held_->charge == charge && held_->is_work()) {
      held_->time += spent;
    } else {
      enter({spent, std::exchange(count, 0), charge, Entry::Kind::spent});
    }
  };
  const auto spend_until = [&](std::int64_t time) {
    for (const auto& [start, end] : state_.stops) {
      const TimeUse use = context_->charges[charge].use;
      // A collective may only be waiting for a rank that was stopped too.
      const bool works = is_work(use) && use != TimeUse::collective;
      if (works || std::max(start, state_.now) >= std::min(end, time)) continue;
      charge_until(start);
      state_.now = std::min(end, time);
      enter({state_.now, 0, {}, Entry::Kind::resume});
    }
    charge_until(time);
  };
  while (!state_.markers.empty() &&
         state_.markers.front().start <= std::min(state_.markers_due_until, until)) {
    spend_until(state_.markers.front().start);
    enter_first_marker();
  }
  spend_until(until);
  return total;
}

void GpuWalk::enter_first_marker() {
  const Moment& marker = state_.markers.front();
  enter({marker.end, marker.tag, {}, marker.marker});
  state_.markers.pop_front();
}

void GpuWalk::enter(const Entry& entry) {
  flush();
  held_ = entry;
}

void GpuWalk::flush() {
  if (held_) finder_.add(*held_, *context_);
  held_.reset();
}

}  // namespace warpsight::report
