// Finds a GPU's steps in one reading. It keeps the entries since the last step that it knows of,
// and learns a rule from them when there are many or the run has ended. A program that changes
// its loop gets a second rule, and the steps that cover the most time are the ones reported.
#pragma once

#include <vector>

#include "report/budget/step_log.hpp"

namespace warpsight::report {

/// What the walks over all GPUs share.
struct BudgetContext {
  const model::Dictionary* dictionary = nullptr;
  /// If it names a range, only that range's closings are entered.
  resolve::StepChoice choice;
  Charges charges;
  mutable KernelKinds kinds{*dictionary};
};

class StepFinder {
 public:
  void add(const Entry& entry, const BudgetContext& context);
  /// What follows is idle time, up to the closing of the last ranges.
  void end_work() { work_ended_ = true; }
  void finish(const BudgetContext& context);

  /// Null if there are no steps.
  [[nodiscard]] const StepLog* steps() const;
  /// From the first kernel to the last work.
  [[nodiscard]] const Cells& whole_run() const { return whole_run_.cells(); }

 private:
  bool learn(const BudgetContext& context);
  void forget_entries();
  [[nodiscard]] const StepLog* log_of(Entry::Kind kind) const;

  std::vector<Entry> entries_;
  std::int64_t entries_start_ = 0;
  std::int64_t clock_ = 0;
  std::vector<StepLog> logs_;
  Ledger whole_run_;
  bool had_work_ = false;
  bool had_kernel_ = false;
  bool work_ended_ = false;
};

}  // namespace warpsight::report
