#include "findings/finding.hpp"

namespace warpsight::findings {

Findings gpu_fault(const report::Report& report) {
  const auto& suspects = report.unfinished;
  Findings found;
  for (const report::ErrorRow& error : report.errors) {
    if (!error.fatal) continue;
    Finding& finding = found.emplace_back();
    finding.facts = {{"error", error.name},
                     {"api", error.api},
                     {"suspects", fact::Count{suspects.size(), "launch", "launches"}}};
    if (suspects.empty()) {
      finding.evidence =
          "The GPU faulted with {error}, first reported by {api}. No recorded launch was still "
          "unfinished.";
    } else if (suspects.size() == 1) {
      finding.evidence =
          "The GPU faulted with {error}, first reported by {api}. The one launch that had not "
          "finished is {kernel}.";
      finding.facts.emplace_back("kernel", fact::Function{suspects.front().name});
    } else {
      finding.evidence =
          "The GPU faulted with {error}, first reported by {api}. The suspects are the {suspects} "
          "since the last good synchronise.";
      if (!report.run.launches_block)
        finding.remedy = "`warpsight run --sync` narrows them to one.";
    }
  }
  return found;
}

}  // namespace warpsight::findings
