#pragma once

#include "report/tally.hpp"
#include "resolve/launch_table.hpp"

namespace warpsight::api {

/// A report on one process that is kept up to date, so that asking for it costs no more as the
/// process goes on.
///
/// Nothing promises that no earlier event will come, so it assumes that none is more than `lag`
/// late. One that is makes it refuse, and its owner then starts again with a longer lag.
class RunningTotals {
 public:
  RunningTotals(model::Dictionary& dictionary, const model::Process& process, report::Depth depth,
                std::int64_t lag);

  /// How late the batch would be, if that is too late. Then it must not be added.
  [[nodiscard]] std::optional<std::int64_t> too_late(const model::Batch& batch) const;
  void add(const model::Batch& batch);

  [[nodiscard]] report::Depth depth() const { return depth_; }
  /// At Depth::everything, it also has the launches that are still in flight.
  [[nodiscard]] report::Report report() const;

 private:
  void add_launches_in_flight(report::Report& report) const;

  report::Depth depth_;
  std::int64_t lag_;
  std::int64_t reached_ = 0;
  report::Analysis analysis_;
  resolve::LaunchTable launches_;  // A resolver shows its own only once the process has ended.
};

}  // namespace warpsight::api
