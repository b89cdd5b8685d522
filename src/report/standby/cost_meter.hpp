// What tracing cost. The pace of a run changes, so each stretch of traced steps is compared with
// its own neighbours alone.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "model/standby.hpp"
#include "report/spread.hpp"
#include "report/standby_row.hpp"

namespace warpsight::report {

class CostMeter {
 public:
  void add_step(model::Traced traced, std::uint64_t duration);
  [[nodiscard]] std::optional<TracingCost> cost() const;

 private:
  struct Stretch {
    Spread inside;
    Spread switching;
    /// The untraced steps before it, and then those after it.
    std::vector<std::uint64_t> beside;
  };

  struct Totals {
    void add(const Stretch& stretch);

    double steps_inside = 0;
    double inside = 0;
    /// What the steps inside would have taken untraced.
    double beside = 0;
    double excess = 0;
    double variance_of_excess = 0;
  };

  Totals earlier_;
  Stretch latest_;
  /// The latest untraced steps since then, which will count if a window follows them.
  std::deque<std::uint64_t> untraced_;
};

}  // namespace warpsight::report
