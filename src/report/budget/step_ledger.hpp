// Deals a GPU's entries out to the steps of one thread, by that thread's marks.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "report/budget/context.hpp"
#include "report/budget/ledger.hpp"
#include "report/replay/kept_stretches.hpp"
#include "report/steps/step_statistics.hpp"

namespace warpsight::report {

class StepLedger {
 public:
  struct Kind {
    /// Of the steps that were asked for.
    StepStatistics<Cells, Ledger> statistics;
    std::uint64_t count = 0;
    /// On standby, it takes in the steps between the windows.
    std::uint64_t last_number = 0;
    /// Of all its steps.
    Distribution durations;
    StepHistogram histogram;
    /// How long each other kind ran between two of its steps, whenever that did.
    std::map<KindId, Distribution> interruptions;
    /// The time of other kinds' steps since its latest, unless the thread has waited for work.
    std::optional<std::map<KindId, std::uint64_t>> since_latest;
    /// From the end of one of its steps to that of the next, within one visit of its loop.
    Distribution intervals;
    /// The step that begins each later visit, which for a request gives its first token.
    Distribution first_steps;
    TimesBySize by_size;
    /// Of its latest steps, from when their work began.
    std::deque<TimeSpan> latest;
  };
  struct Batch {
    std::span<const Entry> entries;
    /// The clock before the first.
    std::int64_t start = 0;
    /// No entry will follow, so all marks are due.
    bool is_last = false;
  };

  /// It removes the marks that it has passed.
  void take(Batch batch, ThreadSteps& thread, BudgetContext& context);

  [[nodiscard]] const std::map<KindId, Kind>& kinds() const { return kinds_; }
  [[nodiscard]] std::uint64_t waiting() const { return waiting_; }
  /// Before the first step.
  [[nodiscard]] std::uint64_t compiling() const { return compiling_; }
  [[nodiscard]] bool is_in_windows() const { return in_windows_; }

  /// The caller removes those that it has used.
  std::vector<std::pair<KindId, TimeSpan>> ended;

 private:
  /// The time since the latest mark.
  struct Stretch {
    std::int64_t start = 0;
    Ledger ledger;
    /// While the thread was blocked, each with the clock after it.
    std::vector<std::pair<Entry, std::int64_t>> blocked;
  };

  void spend(const Entry& entry, const Charges& charges);
  void obey(const StepMark& mark, const ThreadSteps& thread, BudgetContext& context);
  void settle_blocked_time(const StepMark& mark, bool trains, Charges& charges);
  void end_step(const StepMark& mark, const PlannedKind& planned, const BudgetContext& context);
  void relate_to_earlier_steps(const StepMark& mark, std::uint64_t duration);

  std::map<KindId, Kind> kinds_;
  KindId latest_kind_{};
  std::int64_t clock_ = 0;
  bool began_ = false;
  bool has_time_ = false;
  bool follows_drop_ = false;
  Stretch stretch_;
  Cells set_aside_;
  std::uint64_t waiting_ = 0;
  std::uint64_t waiting_at_latest_step_ = 0;
  std::uint64_t compiling_ = 0;
  bool in_windows_ = false;
  /// The next step is left out: its start was not seen, and it bears the cost of the opening.
  bool opens_window_ = false;
  std::uint64_t steps_before_window_ = 0;
};

}  // namespace warpsight::report
