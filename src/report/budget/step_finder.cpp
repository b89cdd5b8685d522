#include "report/budget/step_finder.hpp"

#include <algorithm>

namespace warpsight::report {
namespace {

// About 130,000 kernels, in 4 MiB.
constexpr std::size_t most_entries = std::size_t{1} << 18U;
constexpr std::size_t most_rules = 4;

std::optional<StepRule> chosen_rule(const Stretch& stretch, const BudgetContext& context) {
  std::optional<StepRule> rule =
      context.choice.range ? StepRule{Entry::Kind::range}
                           : learn_step_rule(stretch, context.charges, *context.dictionary);
  if (!rule || rule->kind == Entry::Kind::optimizer || rule->opening != model::no_value)
    return rule;
  const auto first = std::ranges::find_if(
      stretch.entries, [&](const Entry& entry) { return entry.kind == rule->kind; });
  if (first == stretch.entries.end()) return std::nullopt;
  rule->opening = first->time;
  return rule;
}

}  // namespace

void StepFinder::add(const Entry& entry, const BudgetContext& context) {
  clock_ = entry.clock_after(clock_);
  if (entry.is_work() && !std::exchange(had_work_, true)) whole_run_.clear();
  if (entry.kind == Entry::Kind::kernel && !std::exchange(had_kernel_, true)) whole_run_.clear();
  if (entry.kind <= Entry::Kind::overlay && !work_ended_) whole_run_.add(entry, clock_);

  bool ended_step = false;
  for (StepLog& log : logs_) ended_step = log.add(entry, context.charges) || ended_step;
  if (ended_step) return forget_entries();
  entries_.push_back(entry);
  // The loop that was learned may be an evaluation before the training, whose kernels go on.
  const bool outranks = entry.kind >= Entry::Kind::optimizer && !logs_.empty() &&
                        log_of(entry.kind) == nullptr &&
                        log_of(Entry::Kind::profiler_step) == nullptr;
  if (outranks) learn(context);
  if (entries_.size() < most_entries) return;
  learn(context);
  if (entries_.size() > most_entries / 2) forget_entries();
}

void StepFinder::forget_entries() {
  entries_.clear();
  entries_start_ = clock_;
}

bool StepFinder::learn(const BudgetContext& context) {
  const auto rule = chosen_rule({entries_, entries_start_}, context);
  if (!rule || (rule->kind >= Entry::Kind::optimizer && log_of(rule->kind) != nullptr))
    return false;
  if (logs_.size() == most_rules) {
    logs_.erase(std::ranges::min_element(logs_, {}, [](const StepLog& log) {
      return std::pair(log.rule().kind >= Entry::Kind::optimizer, log.usual_time());
    }));
  }
  StepLog& log = logs_.emplace_back(*rule, context.choice.span, entries_start_);
  auto rest = entries_.begin();
  std::int64_t clock = entries_start_;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    clock = entry->clock_after(clock);
    if (log.add(*entry, context.charges))
      std::tie(rest, entries_start_) = std::pair(entry + 1, clock);
  }
  entries_.erase(entries_.begin(), rest);
  return log.count() > 0;
}

void StepFinder::finish(const BudgetContext& context) {
  for (std::size_t tries = 0; tries < most_rules && learn(context);) ++tries;
  entries_ = std::vector<Entry>();
}

const StepLog* StepFinder::log_of(Entry::Kind kind) const {
  const auto log =
      std::ranges::find(logs_, kind, [](const StepLog& one) { return one.rule().kind; });
  return log == logs_.end() ? nullptr : &*log;
}

const StepLog* StepFinder::steps() const {
  if (const StepLog* log = log_of(Entry::Kind::profiler_step); log != nullptr && log->count() > 0)
    return log;
  const StepLog* learned = nullptr;
  for (const StepLog& log : logs_) {
    if (log.rule().kind == Entry::Kind::optimizer || log.count() == 0) continue;
    if (learned == nullptr || log.usual_time() > learned->usual_time()) learned = &log;
  }
  const StepLog* optimizer = log_of(Entry::Kind::optimizer);
  if (optimizer == nullptr || optimizer->count() == 0) return learned;
  const bool replaced =
      learned != nullptr && learned->count() > optimizer->count() &&
      (optimizer->count() == 1 ||
       (optimizer->count() <= Steps::most_before_capture && learned->ends_in_graphs()));
  return replaced ? learned : optimizer;
}

}  // namespace warpsight::report
