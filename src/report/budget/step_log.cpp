#include "report/budget/step_log.hpp"

#include <algorithm>

namespace warpsight::report {

bool StepLog::ends_step(const Entry& entry) const {
  return entry.kind == rule_.kind && entry.tag == rule_.tag.value_or(entry.tag) &&
         last_kernel_ == rule_.after_kernel.value_or(last_kernel_);
}

bool StepLog::add(const Entry& entry, const Charges& charges) {
  if (entry.kind == Entry::Kind::kernel) last_kernel_ = entry.tag;
  resumed_ = resumed_ || entry.is_work();
  if (entry.kind == Entry::Kind::resume) {
    clock_ = entry.time;
    if (entry.tag > 0) {
      begin_step();
      number_ = std::max<std::uint64_t>(number_, entry.tag - 1);
      resumed_ = in_windows_ = opens_window_ = true;
    }
    if (duration_ == 0) start_ = clock_;
    // The first step may have opened before anything was seen.
    if (!std::exchange(resumed_, true) && rule_.opening != model::no_value &&
        rule_.opening < clock_) {
      start_ = clock_ = rule_.opening;
      spend({entry.time - clock_, 0, Charges::unknown, Entry::Kind::spent}, charges);
    }
  } else if (!entry.is_marker()) {
    spend(entry, charges);
  }
  if (!has_work_ || !ends_step(entry)) return false;
  if (entry.is_marker()) {
    family_ = entry.tag;
  } else {
    ends_in_graphs_ = charges[entry.charge].use == TimeUse::graph_kernel;
  }
  end_step();
  return true;
}

void StepLog::spend(Entry entry, const Charges& charges) {
  const std::int64_t from = std::exchange(clock_, entry.clock_after(clock_));
  if (count_ == 0 && entry.kind == Entry::Kind::overlay && from <= rule_.opening) return;
  if (count_ == 0 && from < rule_.opening) {
    start_ = std::min(clock_, rule_.opening);
    if (charges[entry.charge].cause() == Cause::compilation) compiling_before_ += start_ - from;
    if (clock_ <= rule_.opening) return;
    entry.time = clock_ - start_;
  }
  if (entry.kind != Entry::Kind::overlay) duration_ += entry.time;
  if (charges[entry.charge].use == TimeUse::collective) communicating_ += entry.time;
  has_work_ = has_work_ || entry.is_work();
  ledger_.add(entry, clock_);
}

void StepLog::end_step() {
  ++number_;
  if (std::exchange(opens_window_, false)) return begin_step();
  ++count_;
  all_durations_.add(duration_);
  if (!wanted_ || (number_ >= wanted_->first && number_ <= wanted_->last)) {
    ledger_.count_as_one_step();
    bars_.add({number_, 1, start_, duration_, duration_, communicating_});
    until_ = clock_;
    if (leading_.size() < leading_steps) {
      leading_.push_back({number_, start_, clock_, duration_, ledger_.cells()});
    } else {
      keep_later_step();
    }
  }
  begin_step();
}

void StepLog::begin_step() {
  ledger_.clear();
  start_ = clock_;
  duration_ = communicating_ = 0;
  has_work_ = false;
}

void StepLog::keep_later_step() {
  later_.add(ledger_.cells());
  later_durations_.add(duration_);
  later_spread_.add(static_cast<double>(duration_));
  if (later_exact_.size() < exact_durations) later_exact_.push_back(duration_);
  if (slowest_.size() == Steps::most_slow) {
    if (duration_ <= slowest_.back().duration) return;
    slowest_.pop_back();
  }
  slowest_.insert(std::ranges::upper_bound(slowest_, duration_, std::greater{}, &Step::duration),
                  {number_, start_, clock_, duration_, ledger_.cells()});
}

double StepLog::usual_time() const {
  if (count_ == 0) return 0;
  return static_cast<double>(count_) * static_cast<double>(all_durations_.percentile(50));
}

}  // namespace warpsight::report
