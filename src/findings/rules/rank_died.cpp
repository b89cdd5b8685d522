#include <algorithm>
#include <csignal>

#include "findings/finding.hpp"

namespace warpsight::findings {

Findings rank_died(const report::Report& report) {
  using resolve::Fate;
  std::map<Fate, std::vector<std::int64_t>> by_fate;
  for (const report::RankRow& row : report.ranks) {
    if (row.rank && row.fate.died()) by_fate[row.fate].push_back(*row.rank);
  }
  const std::uint64_t ranks =
      report.ranks.size() + report.coverage.count(model::GapKind::missing_rank);
  if (by_fate.empty() || ranks < 2) return {};
  // The rarest fate is the likeliest cause of the others, and in a tie, not how launchers stop one.
  const auto order = [](const auto& group) {
    const Fate& fate = group.first;
    const bool stopped = fate.kind == Fate::stopped_short || fate == Fate{Fate::signalled, SIGTERM};
    return std::tuple(group.second.size(), stopped, fate.kind != Fate::signalled,
                      fate.kind == Fate::faulted);
  };
  fact::RanksByFate fates(by_fate.begin(), by_fate.end());
  std::stable_sort(fates.begin(), fates.end(),
                   [&](const auto& a, const auto& b) { return order(a) < order(b); });
  Findings found{
      {"Not every rank finished: {fates}.",
       "Launchers end the others when one dies, so read the log of the one that differs.",
       {{"fates", fates}, {"first", fates.front().second.front()}}}};
  const auto first = std::find_if(report.ranks.begin(), report.ranks.end(), [&](auto& row) {
    return row.rank == fates.front().second.front();
  });
  found.front().rank = first->rank;
  found.front().place = first->last_launch;
  found.front().where = "The last recorded launch of rank {first} was at {place}.";
  return found;
}

}  // namespace warpsight::findings
