#include "findings/shared_remedies.hpp"
#include "findings/waste_rule.hpp"

namespace warpsight::findings {
namespace {

// A wait that the program needs is no habit to drop, so each has a remedy that keeps its result.
bool fit_to_wait(const report::DeviceRow& gpu, const report::WasteSummary::Loss& loss,
                 Finding& finding) {
  using report::Framework;
  const report::Habits& habits = gpu.forecast.habits();
  const Framework framework = gpu.budget.framework;
  const bool trains = gpu.budget.steps && gpu.budget.steps->source == StepSource::optimizer;
  // The host must wait before it touches managed memory, and that touching is the fault.
  if (gpu.budget.has_share(gpu.budget.by_cause()[Cause::migration], 20)) return false;
  if (advise_computing_on_gpu(gpu, finding)) return true;
  // Each token has to reach the host. So the wait can only be overlapped, and is judged as other
  // work is that could be.
  if (!gpu.kinds.empty() && gpu.kinds.front().tokens.between &&
      !habits.inside_model.contains(loss.place)) {
    finding.remedy =
        "Each token has to reach the host, so overlap the wait: launch the next step from the "
        "token on the GPU, and only then read it.";
    finding.short_remedy = "Launch the next step before reading";
    return gpu.budget.has_share(loss.time, 10);
  }
  if (habits.inside_model.contains(loss.place)) {
    if (habits.has_experts) {
      advise_without_graphs(gpu, finding);
      return true;
    }
    finding.remedy =
        "The model itself waits there, for a value or a size that depends on the data. Keep such "
        "values on the GPU: use torch.where and masks in place of an if, nonzero() or indexing by "
        "a mask.";
    finding.short_remedy = "Keep the value on the GPU";
  } else if (framework == Framework::pytorch && trains) {
    finding.remedy =
        "Wait less often: .item(), .cpu(), an if on a tensor and .to() without non_blocking=True "
        "each wait. Sum on the GPU, and read the sum every so many steps.";
  } else if (framework == Framework::pytorch) {
    finding.remedy =
        "Wait less often: .item(), .cpu() and an if on a tensor each wait. Gather the results on "
        "the GPU, or queue the next work before you read one.";
  } else if (framework == Framework::jax) {
    finding.remedy =
        "Wait less often: float(), printing an array and block_until_ready() each wait.";
  } else if (framework == Framework::cupy) {
    finding.remedy = "Wait less often: .get(), float() and an if on an array each wait.";
  }
  return true;
}

}  // namespace

Findings blocking_synchronization(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::blocking_synchronization,
      .change = report::Change::fewer_waits,
      .least_count = 5,
      .evidence =
          "{count} waits, such as {culprit}, emptied the queue of {gpu}, which then idled for "
          "{stake}.",
      .remedy =
          "Wait less often: queue the next work before you wait for a result. If that only "
          "decides when to stop, read it every tenth round.",
      .short_remedy = "Wait for results less often",
      .fit = fit_to_wait};
  return rule.apply(report);
}

}  // namespace warpsight::findings
