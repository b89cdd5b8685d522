#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings blocking_synchronization(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::blocking_synchronization,
      .least_percent = 10,
      .least_count = 5,
      .evidence =
          "{count} waits, such as {culprit}, emptied the queue of {gpu}, which then idled for "
          "{stake}.",
      .remedy = "Wait less often: in PyTorch, .item(), .cpu() and printing a tensor each wait."};
  return rule.apply(report);
}

}  // namespace warpsight::findings
