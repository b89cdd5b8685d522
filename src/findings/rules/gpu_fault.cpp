#include "findings/finding.hpp"

namespace warpsight::findings {

namespace {

// The call that reports a fault is only the next one, so its line is not the finding's place.
void say_where(const report::ErrorRow& error, const std::vector<report::UnfinishedRow>& suspects,
               Finding& finding) {
  std::vector<Place> latest_first;
  std::set<Place> seen;
  for (auto suspect = suspects.rbegin(); suspect != suspects.rend(); ++suspect) {
    if (seen.insert(suspect->place).second && suspect->place.file)
      latest_first.push_back(suspect->place);
  }
  if (latest_first.size() == 1 && seen.size() == 1) {
    finding.place = latest_first.front();
    finding.where = "The faulting launch was made at {place}.";
  } else if (!latest_first.empty()) {
    finding.facts.emplace_back("places", latest_first);
    finding.where = "They were made at {places}, the latest first.";
  } else if (error.place.file) {
    finding.facts.emplace_back("places", std::vector{error.place});
    finding.where = "It was noticed at {places}.";
  }
}

}  // namespace

Findings gpu_fault(const report::Report& report) {
  const auto& suspects = report.unfinished;
  Findings found;
  for (const report::ErrorRow& error : report.errors) {
    if (!error.fatal) continue;
    Finding& finding = found.emplace_back();
    finding.facts = {{"error", error.name},
                     {"api", error.api},
                     {"suspects", fact::Count{suspects.size(), "launch", "launches"}}};
    say_where(error, suspects, finding);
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
