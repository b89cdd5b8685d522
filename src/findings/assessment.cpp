#include "findings/assessment.hpp"

#include <algorithm>
#include <array>

#include "report/tally.hpp"

namespace warpsight::findings {
namespace {

using model::Hidden;

struct Rule {
  std::string_view name;
  Findings (*apply)(const report::Report&);
  Hidden silenced_by;
};

constexpr auto rules = std::to_array<Rule>({
#define RULE(name, hidden) {#name, name, Hidden::hidden},
#include "findings/rules.inc"
#undef RULE
});

// A fault has no time at stake, and counts as worse than any loss.
bool is_worse(const Finding& a, const Finding& b) {
  return b.time_at_stake && (!a.time_at_stake || a.time_at_stake > b.time_at_stake);
}

// The worst that the gaps hide of each GPU.
std::map<resolve::GpuId, Hidden> hidden_of_gpus(const report::Report& report) {
  // With --sync, the GPU idles because it was asked to.
  Hidden everywhere = report.run.launches_block ? Hidden::kernels : Hidden::nothing;
  std::map<model::ProcessId, Hidden> by_process;
  for (const model::Gap& gap : report.coverage.gaps) {
    const Hidden hidden = hidden_by(gap.kind);
    Hidden& worst =
        gap.process && hidden != Hidden::a_process ? by_process[*gap.process] : everywhere;
    worst = std::max(worst, hidden);
  }
  std::map<resolve::GpuId, Hidden> by_gpu;
  for (const report::DeviceRow& row : report.devices) {
    Hidden& worst = by_gpu[row.gpu] = everywhere;
    for (const model::ProcessId process : row.sight.processes)
      worst = std::max(worst, by_process[process]);
  }
  return by_gpu;
}

Findings apply(const Rule& rule, const std::map<resolve::GpuId, Hidden>& hidden,
               Assessment& report) {
  const auto is_silenced = [&](resolve::GpuId gpu) {
    return rule.silenced_by != Hidden::nothing && hidden.at(gpu) >= rule.silenced_by;
  };
  Unjudged unjudged{rule.name};
  for (const report::DeviceRow& row : report.devices) {
    if (is_silenced(row.gpu)) unjudged.device_ids.push_back(row.metrics.device_id);
  }
  Findings found = rule.apply(report);
  std::erase_if(found, [&](const Finding& finding) {
    return finding.gpu == resolve::GpuId::none ? !unjudged.device_ids.empty()
                                               : is_silenced(finding.gpu);
  });
  if (!unjudged.device_ids.empty()) report.unjudged.push_back(std::move(unjudged));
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
  const auto hidden = hidden_of_gpus(report);
  Assessment result{std::move(report)};
  for (const Rule& rule : rules) {
    const Findings found = apply(rule, hidden, result);
    result.findings.insert(result.findings.end(), found.begin(), found.end());
  }
  std::stable_sort(result.findings.begin(), result.findings.end(), is_worse);
  return result;
}

Assessment assess(const model::Source& source, const report::OwnCode& own,
                  const resolve::StepChoice& steps) {
  return assess(report::analyse(source, report::Depth::everything, own, steps));
}

}  // namespace warpsight::findings
