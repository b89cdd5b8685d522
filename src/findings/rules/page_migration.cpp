#include "findings/waste_rule.hpp"

namespace warpsight::findings {

Findings page_migration(const report::Report& report) {
  constexpr WasteRule rule{
      .waste = report::Waste::page_migration,
      .change = report::Change::prefetched_pages,
      .least_count = 3,
      .evidence = "Page faults of managed memory held {gpu} up for {stake}.",
      .remedy =
          "Move it in one piece with cudaMemPrefetchAsync before the other side uses it. If one "
          "side only reads it, say so with cudaMemAdvise. Best, keep the host off it in the loop.",
      .short_remedy = "Prefetch the managed memory"};
  Findings found = rule.apply(report);
  if (report.migrations.empty() || !report.migrations.front().place.file) return found;
  for (Finding& finding : found) {
    finding.facts.emplace_back("allocation", std::vector{report.migrations.front().place});
    finding.evidence =
        "Page faults of managed memory, above all that from {allocation}, held {gpu} up for "
        "{stake}.";
  }
  return found;
}

}  // namespace warpsight::findings
