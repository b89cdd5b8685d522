#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings allocation_in_loop(const report::Report& report) {
  constexpr WasteRule rule{.waste = report::Waste::allocation_in_loop,
                           .least_percent = 10,
                           .least_count = 5,
                           .evidence =
                               "{count} allocations and releases, such as {culprit}, came after "
                               "start-up and left {gpu} idle for {stake}.",
                           .remedy =
                               "Reuse the buffers, or use cudaMallocAsync; in PyTorch, do not call "
                               "empty_cache() in the loop."};
  return rule.apply(report);
}

}  // namespace warpsight::findings
