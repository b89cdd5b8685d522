#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings blocking_launches(const report::Report& report) {
  if (report.run.syncs) return {};
  constexpr WasteRule rule{
      .waste = report::Waste::launch_bound,
      .change = report::Change::queued_launches,
      .evidence =
          "Each launch returned only after its kernel had ended, as with CUDA_LAUNCH_BLOCKING=1. "
          "So the host could not queue work ahead, and {gpu} idled for {stake}.",
      .remedy = "Unset CUDA_LAUNCH_BLOCKING, which is for debugging, and record the program again.",
      .short_remedy = "Unset CUDA_LAUNCH_BLOCKING",
      .where = "",
      .fit = [](const report::DeviceRow& gpu, const report::WasteSummary::Loss& /*loss*/,
                Finding& /*finding*/) { return gpu.launches_block; }};
  return rule.apply(report);
}

}  // namespace warpsight::findings
