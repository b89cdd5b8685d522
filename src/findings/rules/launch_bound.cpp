#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings launch_bound(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::launch_bound,
      .least_percent = 25,
      .least_count = 50,
      .evidence =
          "{count} kernels were launched too late to keep {gpu} busy, which idled for {stake}.",
      .remedy =
          "Capture the loop in a CUDA graph (in PyTorch, torch.compile with "
          "mode=\"reduce-overhead\"), or give each kernel more work.",
      .where = "{part} of that time is before the work of {place}."};
  return rule.apply(report);
}

}  // namespace warpsight::findings
