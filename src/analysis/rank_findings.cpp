#include "analysis/rank_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/units.hpp"

namespace warpsight::analysis {
namespace {

std::string name_ranks(const std::vector<std::int64_t>& ranks) {
  constexpr std::ptrdiff_t most_named = 8;
  const auto end = ranks.begin() + std::min(most_named, std::ssize(ranks));
  return fmt::format("{} {}{}", ranks.size() == 1 ? "rank" : "ranks",
                     fmt::join(ranks.begin(), end, ", "),
                     end == ranks.end() ? "" : fmt::format(" and {} more", ranks.end() - end));
}

// Of all but the first, which it sorts to the front.
template <class Before>
std::uint64_t median_of_rest(std::vector<RankRow*>& ranks, std::uint64_t RankRow::* time,
                             Before before) {
  std::stable_sort(ranks.begin(), ranks.end(),
                   [&](const RankRow* a, const RankRow* b) { return before(a->*time, b->*time); });
  return ranks[1 + (ranks.size() - 1) / 2]->*time;
}

}  // namespace

void explain_lost_ranks(Report& report) {
  std::map<std::string, std::vector<std::int64_t>> by_death;
  for (const RankRow& row : report.ranks) {
    if (row.rank && !row.death.empty()) by_death[row.death].push_back(*row.rank);
  }
  if (report.ranks.size() + report.missing_ranks.size() < 2) return;
  // The rarest fate is the likeliest cause of the others, and in a tie, not how launchers stop one.
  std::multimap<std::pair<std::size_t, bool>, std::string> fates;
  for (const auto& [death, ranks] : by_death) {
    const bool stopped = death == stopped_short || death == "ended by signal 15";
    fates.emplace(std::pair(ranks.size(), stopped), name_ranks(ranks) + " " + death);
  }
  std::string message;
  for (const auto& [order, fate] : fates) message += (message.empty() ? "" : "; ") + fate;
  if (!message.empty()) {
    report.findings.push_back(
        {"rank_died", fmt::format("Not every rank finished: {}. Launchers end the others when one "
                                  "dies, so read the log of the one that differs.",
                                  message)});
  }
  if (report.missing_ranks.empty()) return;
  report.completeness.complete = false;
  report.completeness.reasons.push_back(fmt::format(
      "there is no recording of {}: not started, dead before using CUDA, or recorded elsewhere",
      name_ranks(report.missing_ranks)));
}

std::optional<Finding> find_straggler(Report& report) {
  std::vector<RankRow*> judged;
  for (RankRow& row : report.ranks) {
    // The others wait for a dead rank too, but that is another matter.
    if (!row.death.empty()) return std::nullopt;
    if (row.rank && row.span > 0) judged.push_back(&row);
  }
  if (judged.size() < 2) return std::nullopt;
  // With --keep, each rank has its own window, and times from unlike ones cannot be compared.
  const auto [shortest, longest] = std::minmax_element(
      judged.begin(), judged.end(), [](auto* a, auto* b) { return a->span < b->span; });
  if (report.partial && (*longest)->span > (*shortest)->span / 20 * 21) return std::nullopt;
  const auto blame = [&](std::uint64_t stake, const std::string& evidence, const char* remedy) {
    RankRow& slow = *judged.front();
    slow.straggler = true;
    return Finding{"straggler",
                   fmt::format("Rank {}{} is the straggler: it {}. {}", *slow.rank,
                               slow.host ? " on " + *slow.host : "", evidence, remedy),
                   stake};
  };
  const auto matters = [&](std::uint64_t time) {
    return time >= judged.front()->span / 10 && time >= 1'000'000;
  };

  const std::uint64_t usual_wait = median_of_rest(judged, &RankRow::waited, std::less());
  const std::uint64_t own_wait = judged.front()->waited;
  if (matters(usual_wait - own_wait) && own_wait <= usual_wait / 3 * 2) {
    return blame(usual_wait - own_wait,
                 fmt::format("spent {} in collectives, and the median rank {}, waiting for it",
                             format_time(own_wait), format_time(usual_wait)),
                 "Compare its compute time with theirs: if it is no higher, look at its host and "
                 "its data loading.");
  }
  const std::uint64_t usual_compute = median_of_rest(judged, &RankRow::compute, std::greater());
  const std::uint64_t own_compute = judged.front()->compute;
  if (!matters(own_compute - usual_compute) || own_compute < usual_compute + usual_compute / 5)
    return std::nullopt;
  return blame(own_compute - usual_compute,
               fmt::format("computed for {}, and the median rank for {}", format_time(own_compute),
                           format_time(usual_compute)),
               "Check that it has no more work than the others, and that its GPU's clocks are not "
               "held back.");
}

}  // namespace warpsight::analysis
