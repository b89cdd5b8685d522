// Narrows a report to some of the steps. Where they begin is known only after one whole reading.
#pragma once

#include <map>

#include "report/report.hpp"
#include "resolve/pass.hpp"
#include "resolve/step_choice.hpp"

namespace warpsight::report {

/// Fails if the report has none of the steps that were asked for.
void expect_steps(const Report& report, const resolve::StepChoice& choice);

class StepWindow {
 public:
  /// The report must have steps.
  explicit StepWindow(const Report& report);

  /// Without the work, ranges and samples of other steps. It holds until the next call.
  const resolve::Events& narrow(const resolve::Events& events);

 private:
  struct Span {
    std::int64_t from = 0;
    std::int64_t until = 0;
    [[nodiscard]] bool holds(std::int64_t time) const { return time >= from && time < until; }
  };
  [[nodiscard]] Span span_of(resolve::GpuId gpu) const;

  Span lead_;
  std::map<resolve::GpuId, Span> spans_;
  resolve::Events events_;
  model::Batch batch_;
};

}  // namespace warpsight::report
