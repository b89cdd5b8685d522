#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings blocking_synchronization(const report::Report& report) {
  constexpr auto fit = [](const report::DeviceRow& gpu, const report::WasteSummary::Loss& /*loss*/,
                          Finding& finding) {
    if (gpu.budget.framework == report::Framework::pytorch) {
      finding.remedy =
          "Wait less often: .item(), .cpu(), an if on a tensor and .to() without non_blocking=True "
          "each wait. Sum on the GPU, and read the sum every so many steps.";
    } else if (gpu.budget.framework == report::Framework::jax) {
      finding.remedy =
          "Wait less often: float(), printing an array and block_until_ready() each wait.";
    } else if (gpu.budget.framework == report::Framework::cupy) {
      finding.remedy = "Wait less often: .get(), float() and an if on an array each wait.";
    }
    return true;
  };
  constexpr WasteRule rule{
      .waste = report::Waste::blocking_synchronization,
      .least_count = 5,
      .evidence =
          "{count} waits, such as {culprit}, emptied the queue of {gpu}, which then idled for "
          "{stake}.",
      .remedy = "Wait less often: queue the next work before you wait for a result.",
      .short_remedy = "Wait for results less often",
      .fit = fit};
  return rule.apply(report);
}

}  // namespace warpsight::findings
