#include "findings/shared_remedies.hpp"
#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings launch_bound(const report::Report& report) {
  constexpr auto fit = [](const report::DeviceRow& gpu, const report::WasteSummary::Loss& /*loss*/,
                          Finding& finding) {
    const report::WasteSummary& waste = gpu.waste;
    const auto repetition = gpu.forecast.habits().repetition;
    if (repetition == report::Habits::Repetition::launches_vary ||
        (repetition != report::Habits::Repetition::exact && gpu.forecast.habits().has_experts)) {
      advise_without_graphs(gpu, finding);
    } else if (repetition == report::Habits::Repetition::shapes_vary) {
      finding.remedy =
          "The shapes change from step to step, and a CUDA graph needs them fixed. Pad to a few "
          "shapes, or in decoding use a static cache, and only then use graphs.";
      finding.short_remedy = "Fix the shapes, then use a graph";
    } else if (waste.kernels_in_graphs * 10 >= waste.kernels) {
      finding.facts.emplace_back(
          "outside", fact::Share{waste.kernels - waste.kernels_in_graphs, waste.kernels});
      finding.remedy =
          "CUDA graphs are in use, but {outside} of the kernels are launched outside them. Bring "
          "those into the graph.";
      finding.short_remedy = "Bring these launches into the graph";
    } else if (gpu.budget.framework == report::Framework::pytorch) {
      finding.remedy =
          "Give each kernel more work with a larger batch, or use CUDA graphs: torch.compile with "
          "mode=\"reduce-overhead\". That compiles first, which can take minutes, so it pays only "
          "in a long run.";
    } else if (gpu.budget.framework == report::Framework::jax) {
      finding.remedy =
          "Put the whole step under one jax.jit, or several steps under jax.lax.scan. That "
          "compiles first.";
      finding.short_remedy = "Put the whole step under one jax.jit";
      finding.budget_part->change = report::Change::jitted;
    }
    return true;
  };
  constexpr WasteRule rule{
      .waste = report::Waste::launch_bound,
      .change = report::Change::graph,
      .least_count = 50,
      .evidence =
          "{count} kernels were launched too late to keep {gpu} busy, which idled for {stake}.",
      .remedy = "Capture the loop in a CUDA graph, or give each kernel more work.",
      .short_remedy = "Launch fewer, larger kernels, or a graph",
      .where = "{part} of that time is before the work of {place}.",
      .fit = fit};
  return rule.apply(report);
}

}  // namespace warpsight::findings
