#include "findings/assessment.hpp"

#include <algorithm>
#include <array>

#include "report/tally.hpp"

namespace warpsight::findings {
namespace {

enum class Needs { nothing, all_kernels };

struct Rule {
  std::string_view name;
  Findings (*apply)(const report::Report&);
  Needs needs;
};

constexpr auto rules = std::to_array<Rule>({
#define RULE(name, needs) {#name, name, Needs::needs},
#include "findings/rules.inc"
#undef RULE
});

// A fault has no time at stake, and counts as worse than any loss.
bool is_worse(const Finding& a, const Finding& b) {
  return b.time_at_stake && (!a.time_at_stake || a.time_at_stake > b.time_at_stake);
}

Findings apply(const Rule& rule, const report::Report& report) {
  Findings found = rule.apply(report);
  for (Finding& finding : found) finding.rule = rule.name;
  if (found.empty() || !found.front().time_at_stake) return found;
  Finding worst = *std::min_element(found.begin(), found.end(), is_worse);
  worst.other_gpus = found.size() - 1;
  return {worst};
}

}  // namespace

bool Assessment::is_straggler(const report::RankRow& row) const {
  return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    return finding.rule == "straggler" && finding.rank == row.rank;
  });
}

Assessment assess(report::Report report) {
  // With --sync, the GPU idles because it was asked to.
  const bool all_kernels = !report.coverage.any(model::hides_kernels) && !report.run.launches_block;
  Findings all;
  for (const Rule& rule : rules) {
    if (rule.needs == Needs::all_kernels && !all_kernels) continue;
    const Findings found = apply(rule, report);
    all.insert(all.end(), found.begin(), found.end());
  }
  std::stable_sort(all.begin(), all.end(), is_worse);
  return {std::move(report), std::move(all)};
}

Assessment assess(const model::Source& source) {
  return assess(report::analyse(source, report::Depth::everything));
}

}  // namespace warpsight::findings
