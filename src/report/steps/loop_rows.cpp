#include "report/steps/loop_rows.hpp"

#include <algorithm>

namespace warpsight::report {
namespace {

// Of all threads together, so that a job of many ranks lists those of its first.
constexpr std::size_t most_rows = 1000;

std::int64_t time_of(const std::vector<FoundLoop>& loops) {
  std::int64_t time = 0;
  for (const FoundLoop& loop : loops) time += loop.depth == 0 ? loop.time : 0;
  return time;
}

/// How well a line names a loop. Less is better.
using Misfit = std::pair<std::uint32_t, std::int64_t>;

// Without the source, a loop's own line is not known, but it is shortly before its first call.
std::optional<Misfit> misfit_of(const FoundLoop& loop, const resolve::FileLine& wanted,
                                const resolve::Places& places) {
  constexpr std::uint32_t longest_head = 12;
  const auto line_in = [&](const Place& place) {
    return wanted.is_in(place) ? place.line : std::nullopt;
  };
  const std::int64_t depth = loop.depth;
  const auto own = line_in(name_place(loop.place, places));
  if (own == wanted.line) return Misfit{0, depth};
  if (loop.last_line > 0) {
    if (!own || *own > wanted.line || wanted.line > loop.last_line) return std::nullopt;
    return Misfit{longest_head + 1, -depth};
  }
  std::optional<Misfit> best;
  const auto consider = [&](Misfit misfit) { best = std::min(best.value_or(misfit), misfit); };
  const std::vector<Place>& ends = places.stack_of(loop.tail);
  for (std::size_t at = 0; const Place& frame : places.stack_of(loop.place.stack)) {
    const auto first = line_in(frame);
    const auto last = at < ends.size() ? line_in(ends[at]) : std::nullopt;
    ++at;
    if (first && *first >= wanted.line && *first - wanted.line <= longest_head)
      consider({*first - wanted.line, depth});
    if (first && last && *first <= wanted.line && wanted.line <= *last)
      consider({longest_head + 1, -depth});
  }
  return best;
}

std::set<std::uint64_t> loops_at(const resolve::FileLine& wanted,
                                 const std::vector<FoundLoop>& loops,
                                 const resolve::Places& places) {
  std::map<Misfit, std::set<std::uint64_t>> by_misfit;
  for (const FoundLoop& loop : loops) {
    if (const auto misfit = misfit_of(loop, wanted, places))
      by_misfit[*misfit].insert(loop.identity);
  }
  return by_misfit.empty() ? std::set<std::uint64_t>() : by_misfit.begin()->second;
}

}  // namespace

void LoopRows::add(const StepFinder& finder) {
  for (const auto& [key, thread] : finder.threads()) {
    const std::vector<FoundLoop>*& known = by_thread_[key];
    if (known == nullptr || time_of(thread.loops()) > time_of(*known)) known = &thread.loops();
  }
}

void LoopRows::fill(const resolve::Resolver& resolver, Report& report) const {
  const resolve::Places& places = resolver.places();
  const auto& wanted = resolver.step_choice().line;
  std::vector<std::pair<StepFinder::ThreadKey, const std::vector<FoundLoop>*>> threads(
      by_thread_.begin(), by_thread_.end());
  std::ranges::stable_sort(threads, {}, [&](const auto& thread) {
    return std::pair(resolver.roster().processes().at(thread.first.first).rank,
                     -time_of(*thread.second));
  });
  for (const auto& [key, loops] : threads) {
    if (wanted) report.loops_at_chosen_line.merge(loops_at(*wanted, *loops, places));
    if (report.loops.size() >= most_rows) continue;
    for (const FoundLoop& loop : *loops) {
      report.loops.push_back(
          {name_place(loop.place, places), resolver.roster().processes().at(key.first).pid,
           number_of(key.second), loop.depth, loop.rounds,
           static_cast<std::uint64_t>(std::max<std::int64_t>(loop.time, 0)), loop.median});
    }
  }
}

}  // namespace warpsight::report
