// Walks one GPU's events in time order. The timeline says what each nanosecond went to, the finder
// says where the steps end, and each thread's ledger joins the two.
#pragma once

#include "report/budget/gpu_timeline.hpp"
#include "report/budget/step_ledger.hpp"
#include "report/steps/step_finder.hpp"

namespace warpsight::report {

class GpuWalk {
 public:
  void add(const Moment& moment) {
    (moment.kind == Moment::Kind::kernel ? kernels_ : others_).push_back(moment);
  }
  /// Nothing still to come starts before `time`.
  void settle(std::int64_t time, BudgetContext& context);
  void finish(BudgetContext& context);

  /// These are for a walk that has finished.
  [[nodiscard]] const StepFinder& finder() const { return finder_; }
  [[nodiscard]] const std::map<StepFinder::ThreadKey, StepLedger>& ledgers() const {
    return ledgers_;
  }
  /// From the first kernel to the last work, without waits for work.
  [[nodiscard]] const Cells& whole_run() const { return whole_run_.cells(); }

 private:
  void fold_before(std::int64_t time, BudgetContext& context);
  void take(const Moment& moment, BudgetContext& context);
  void make_room(BudgetContext& context);
  void add_to_whole_run(std::size_t entries, const Charges& charges);
  void deal_out(std::size_t entries, bool is_last, BudgetContext& context);

  // Apart, since each is then usually sorted already.
  std::vector<Moment> kernels_;
  std::vector<Moment> others_;
  std::size_t left_last_time_ = 0;

  GpuTimeline timeline_;
  std::int64_t clock_ = 0;  // Before the timeline's first entry.
  StepFinder finder_;
  std::map<StepFinder::ThreadKey, StepLedger> ledgers_;
  Ledger whole_run_;
  bool had_work_ = false;
  bool had_kernel_ = false;
};

}  // namespace warpsight::report
