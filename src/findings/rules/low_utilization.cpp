#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings low_utilization(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::low_utilization,
      .least_percent = 40,
      .least_count = 5,
      .evidence = "In {gaps} that no CUDA call explains, {gpu} idled for {stake}.",
      .remedy =
          "Overlap the host's work with the GPU's; if it loads data, use more loader workers or "
          "prefetching.",
      .where = "{part} of that time is before the work of {place}."};
  return rule.apply(report);
}

}  // namespace warpsight::findings
