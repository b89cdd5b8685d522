#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings pageable_copies(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::pageable_copies,
      .least_percent = 10,
      .least_count = 5,
      .evidence =
          "{count} {culprit} calls used pageable memory, which makes them block, and kept kernels "
          "off {gpu} for {stake}.",
      .remedy = "Pin the host memory (cudaMallocHost, or pin_memory=True with non_blocking=True)."};
  return rule.apply(report);
}

}  // namespace warpsight::findings
