#include <algorithm>

#include "findings/finding.hpp"
#include "report/ranks/lag.hpp"

namespace warpsight::findings {
namespace {

using report::RankRow;
using Judged = std::vector<const RankRow*>;

// Of all but the first, which it sorts to the front.
template <class Before>
std::uint64_t median_of_rest(Judged& ranks, std::uint64_t RankRow::* time, Before before) {
  std::stable_sort(ranks.begin(), ranks.end(),
                   [&](const RankRow* a, const RankRow* b) { return before(a->*time, b->*time); });
  return ranks[1 + (ranks.size() - 1) / 2]->*time;
}

Judged ranks_to_compare(const report::Report& report) {
  Judged judged;
  for (const RankRow& row : report.ranks) {
    // The others wait for a dead rank too, but that is another matter.
    if (row.fate.died()) return {};
    if (row.rank && row.span > 0) judged.push_back(&row);
  }
  if (judged.size() < 2) return {};
  const auto [fewest, most] = std::ranges::minmax(judged, {}, &RankRow::later_windows);
  if (fewest->later_windows != most->later_windows) return {};
  if (report.coverage.count(model::GapKind::between_windows) > 0) return judged;
  // With --keep, each rank has its own window, and times from unlike ones cannot be compared.
  const auto [shortest, longest] = std::minmax_element(
      judged.begin(), judged.end(), [](auto* a, auto* b) { return a->span < b->span; });
  const bool unlike = report.coverage.partial() && (*longest)->span > (*shortest)->span / 20 * 21;
  return unlike ? Judged() : judged;
}

void word_lag(const report::Lag& lag, Finding& finding) {
  using enum report::Lag::Kind;
  finding.facts.emplace_back("extra",
                             fact::Time{lag.extra / std::max<std::uint64_t>(lag.steps, 1)});
  finding.facts.emplace_back("per", std::string(lag.steps > 0 ? "a step" : "in all"));
  finding.context = {finding.evidence};
  finding.where = "That is at {place}.";
  if (lag.kind == more_work || lag.kind == host_line) finding.place = lag.line.first;
  const auto say = [&](std::string_view evidence, std::string_view remedy) {
    finding.evidence = evidence;
    finding.remedy = remedy;
  };
  if (lag.kind == more_work)
    return say("It has more work: {extra} more {per} in kernels.", "Share the work evenly.");
  if (lag.kind == slow_gpu) {
    return say("Its GPU is slow: the same kernels take {extra} more {per}.",
               "See whether its clocks are held back, or another program uses it.");
  }
  if (lag.kind == slow_host) {
    return say("Its host is slow: it spends {extra} more {per}, over many lines.",
               "See what else runs on its CPUs.");
  }
  if (lag.line.second == Cause::data_loading)
    return say("It spends {extra} more {per} loading data.",
               "Look at its share of the data, and its disk.");
  if (lag.line.second == Cause::checkpoint)
    return say("It spends {extra} more {per} saving checkpoints.",
               "Save less often, or in the background.");
  if (lag.line.second == Cause::garbage_collection)
    return say("It spends {extra} more {per} collecting garbage.",
               "Let all ranks collect at the same step.");
  if (lag.line.second == Cause::compilation)
    return say("It spends {extra} more {per} compiling.", "Keep its shapes the same.");
  say("It spends {extra} more {per} on the host.",
      "Move that out of the loop, or share it among the ranks.");
}

// It leaves the straggler first.
Findings straggler_among(Judged& judged, bool share_gpus) {
  const auto blame = [&](std::uint64_t own, std::uint64_t usual, std::string_view evidence,
                         std::string_view remedy) {
    const RankRow& slow = *judged.front();
    return Findings{{.evidence = evidence,
                     .remedy = remedy,
                     .facts = {{"rank", *slow.rank},
                               {"host", slow.host ? " on " + *slow.host : ""},
                               {"own", fact::Time{own}},
                               {"usual", fact::Time{usual}}},
                     .time_at_stake = std::max(own, usual) - std::min(own, usual),
                     .rank = slow.rank}};
  };
  const auto matters = [&](std::uint64_t time) {
    return time >= judged.front()->span / 10 && time >= 1'000'000;
  };

  std::uint64_t usual_wait = median_of_rest(judged, &RankRow::waited, std::less());
  const std::uint64_t own_wait = judged.front()->waited;
  // The others also waited while it was stopped and they were not, which is no fault of its own.
  const std::uint64_t stopped =
      judged.front()->stopped - std::ranges::min(judged, {}, &RankRow::stopped)->stopped;
  usual_wait -= std::min(stopped, usual_wait - own_wait);
  // Where ranks take turns on a GPU, one of them has to be the last to reach MPI.
  const RankRow& last = *judged.front();
  if (share_gpus && last.nccl + last.host_exchange == 0)
    usual_wait -= std::min(last.compute, usual_wait - own_wait);
  if (matters(usual_wait - own_wait) && own_wait <= usual_wait / 3 * 2) {
    return blame(own_wait, usual_wait,
                 "Rank {rank}{host} is the straggler: it spent {own} in collectives, and the "
                 "median rank {usual}, waiting for it.",
                 "Compare its compute time with theirs: if it is no higher, look at its host and "
                 "its data loading.");
  }
  const std::uint64_t usual_compute = median_of_rest(judged, &RankRow::compute, std::greater());
  const std::uint64_t own_compute = judged.front()->compute;
  if (!matters(own_compute - usual_compute) || own_compute < usual_compute + usual_compute / 5)
    return {};
  return blame(
      own_compute, usual_compute,
      "Rank {rank}{host} is the straggler: it computed for {own}, and the median rank for {usual}.",
      "Check that it has no more work than the others, and that its GPU's clocks are not held "
      "back.");
}

}  // namespace

Findings straggler(const report::Report& report) {
  const Judged judged = ranks_to_compare(report);
  // Ranks that send to each other are the stages of a pipeline, whose work may rightly differ.
  const bool has_stages =
      std::ranges::any_of(judged, [](const RankRow* row) { return row->profile.sends; });
  std::map<std::uint64_t, Judged> alike;
  for (const RankRow* row : judged)
    alike[has_stages ? row->profile.kind_of_work : 0].push_back(row);
  Findings worst;
  for (auto& [work, ranks] : alike) {
    Findings found = ranks.size() > 1
                         ? straggler_among(ranks, report.devices.size() < judged.size())
                         : Findings();
    if (found.empty() ||
        (!worst.empty() && found.front().time_at_stake <= worst.front().time_at_stake))
      continue;
    const auto lag = explain_lag(*ranks.front(), std::span(ranks).subspan(1), report.rank_lines,
                                 *found.front().time_at_stake);
    if (lag) word_lag(*lag, found.front());
    worst = std::move(found);
  }
  return worst;
}

}  // namespace warpsight::findings
