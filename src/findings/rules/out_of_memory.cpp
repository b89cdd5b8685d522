#include "findings/finding.hpp"

namespace warpsight::findings {

Findings out_of_memory(const report::Report& report) {
  Findings found;
  for (const report::ErrorRow& error : report.errors) {
    if (!error.out_of_memory) continue;
    Finding& finding = found.emplace_back(
        Finding{.evidence = "Out of memory: {api} asked for {bytes}.",
                .facts = {{"api", error.api}, {"bytes", fact::Bytes{*error.requested_bytes}}}});
    finding.place = error.place;
    finding.where = "It was asked for at {place}.";
    if (!error.live_memory) continue;
    finding.evidence = "Out of memory: {api} asked for {bytes} while its process held {holders}.";
    finding.facts.emplace_back("holders", *error.live_memory);
  }
  return found;
}

}  // namespace warpsight::findings
