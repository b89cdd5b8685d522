#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings recompilation(const report::Report& report) {
  constexpr auto fit = [](const report::DeviceRow& gpu, const report::WasteSummary::Loss& loss,
                          Finding& finding) {
    if (gpu.budget.framework == report::Framework::pytorch) {
      finding.remedy =
          "Pad inputs to a few shapes, or pass dynamic=True to torch.compile. "
          "TORCH_LOGS=recompiles says what changed.";
    } else if (gpu.budget.framework == report::Framework::jax) {
      finding.remedy =
          "Pad inputs to a few shapes, and call jax.jit once, outside the loop. "
          "JAX_EXPLAIN_CACHE_MISSES=1 says what changed.";
    }
    return loss.steps > 0;
  };
  constexpr WasteRule rule{.waste = report::Waste::recompilation,
                           .evidence =
                               "After the warm-up, compiling or loading code in {steps} kept {gpu} "
                               "from computing for {stake}.",
                           .remedy =
                               "Compile and load each kernel once, before the loop, and keep what "
                               "it is specialized for the same.",
                           .fit = fit};
  return rule.apply(report);
}

}  // namespace warpsight::findings
