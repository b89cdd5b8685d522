#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings exposed_communication(const report::Report& report) {
  constexpr auto fit = [](const report::DeviceRow& gpu, const report::WasteSummary::Loss& /*loss*/,
                          Finding& finding) {
    const report::Overlap* overlap = gpu.forecast.overlap();
    // Where the computing is hidden already, only less traffic helps.
    if (overlap != nullptr && 2 * overlap->beside_other[report::Overlap::kernels] >
                                  overlap->running[report::Overlap::kernels]) {
      finding.remedy =
          "The kernels run beside them already. Send half as much: in bfloat16, or by "
          "accumulating gradients over two batches.";
      finding.short_remedy = "Send half as much";
      finding.budget_part->change = report::Change::halved_collectives;
    } else if (gpu.budget.communicating == 0 &&
               gpu.budget.framework != report::Framework::pytorch) {
      finding.remedy =
          "Launch the kernels that do not need their result first, or start them with MPI's "
          "non-blocking calls and wait later.";
    } else if (gpu.budget.framework == report::Framework::pytorch) {
      finding.remedy =
          "Overlap them with kernels: pass async_op=True and wait later, let DDP reduce its "
          "buckets during the backward pass, or have FSDP prefetch.";
    }
    return true;
  };
  constexpr WasteRule rule{
      .waste = report::Waste::exposed_communication,
      .change = report::Change::overlapped_collectives,
      .least_percent = 10,
      .least_count = 5,
      .evidence = "Collectives held {gpu} up for {stake}.",
      .remedy = "Run them on a stream of their own, beside kernels that do not need their result.",
      .short_remedy = "Overlap the collectives with kernels",
      .fit = fit};
  return rule.apply(report);
}

}  // namespace warpsight::findings
