// Launches that come equally often belong to one
// loop. Of the loops that hold much of the work, the step is the innermost whose rounds talk to
// the host, or else the outermost.
#include "report/steps/period.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace warpsight::report {
namespace {

struct Launches {
  /// For each signature, its kernels' numbers.
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> numbers;
  /// For each kernel, the copies and waits that came before it.
  std::vector<std::uint32_t> exchanges;
  /// For each kernel, the time of all up to its end.
  std::vector<std::int64_t> worked;
  std::vector<const HostEvent*> events;
};

Launches launches_in(std::span<const HostEvent> events) {
  Launches launches;
  std::uint32_t exchanges = 0;
  std::int64_t worked = 0;
  for (const HostEvent& event : events) {
    exchanges += event.is_exchange() ? 1 : 0;
    if (!event.is_launch()) continue;
    launches.numbers[event.tag].push_back(static_cast<std::uint32_t>(launches.events.size()));
    launches.exchanges.push_back(exchanges);
    launches.worked.push_back(worked += static_cast<std::int64_t>(event.kernel_time));
    launches.events.push_back(&event);
  }
  return launches;
}

struct LaunchLoop {
  std::size_t signatures = 0;
  /// Those of the launch that comes first in a round.
  const std::vector<std::uint32_t>* starts = nullptr;
  /// Those of the launch that comes last in a round.
  const std::vector<std::uint32_t>* ends = nullptr;
  std::uint32_t kernels_per_round = 0;
};

std::vector<std::uint32_t> intervals_of(const std::vector<std::uint32_t>& numbers) {
  std::vector<std::uint32_t> intervals;
  for (std::size_t index = 1; index < numbers.size(); ++index)
    intervals.push_back(numbers[index] - numbers[index - 1]);
  std::ranges::sort(intervals);
  return intervals;
}

// Launches in no order can come equally often by chance.
bool take_turns(const LaunchLoop& loop) {
  const std::vector<std::uint32_t>& ends = *loop.ends;
  std::size_t rounds = 0;
  for (std::size_t round = 1; round < ends.size(); ++round) {
    const std::uint32_t start = (*loop.starts)[round];
    rounds += start > ends[round - 1] && start <= ends[round] ? 1 : 0;
  }
  return rounds * 2 >= ends.size();
}

/// Innermost first. Each spans at least one part in `parts` of the kernels.
std::vector<LaunchLoop> loops_of(const Launches& launches, std::size_t parts) {
  std::map<std::size_t, LaunchLoop, std::greater<>> by_count;
  for (const auto& [signature, numbers] : launches.numbers) {
    const std::size_t span = numbers.back() - numbers.front() + 1;
    if (numbers.size() < fewest_rounds || span * parts < launches.exchanges.size()) continue;
    LaunchLoop& loop = by_count[numbers.size()];
    // A graph stands for several kernels.
    loop.signatures += launches.events[numbers.front()]->kind == HostEvent::Kind::graph ? 3 : 1;
    if (loop.starts == nullptr || numbers.front() < loop.starts->front()) loop.starts = &numbers;
    if (loop.ends == nullptr || numbers.front() > loop.ends->front()) loop.ends = &numbers;
  }
  std::vector<LaunchLoop> loops;
  for (auto& [count, loop] : by_count) {
    const std::vector<std::uint32_t> intervals = intervals_of(*loop.ends);
    const std::uint32_t usual = loop.kernels_per_round = intervals[intervals.size() / 2];
    if (usual == 1 && loop.signatures < 3 && count < fewest_rounds_of_one_kernel) continue;
    const auto even =
        static_cast<std::size_t>(std::ranges::count_if(intervals, [&](std::uint32_t one) {
          return one * 4 >= usual * 3 && one * 4 <= usual * 5;
        }));
    // Rounds may differ in length, if several launches agree on how many there are.
    if (even * 10 >= intervals.size() * 7 || (loop.signatures >= 3 && take_turns(loop)))
      loops.push_back(loop);
  }
  return loops;
}

bool talks_to_host(const LaunchLoop& loop, const Launches& launches) {
  const std::vector<std::uint32_t>& ends = *loop.ends;
  std::size_t rounds = 0;
  for (std::size_t round = 1; round < ends.size(); ++round)
    rounds += launches.exchanges[ends[round]] > launches.exchanges[ends[round - 1]] ? 1 : 0;
  return rounds * 5 >= (ends.size() - 1) * 4;
}

/// As a loop over a model's parameters is: nearly all the work lies between its runs.
bool is_minor(const LaunchLoop& loop, const Launches& launches) {
  const std::vector<std::uint32_t>& ends = *loop.ends;
  std::vector<std::int64_t> times;
  for (std::size_t round = 1; round < ends.size(); ++round)
    times.push_back(launches.worked[ends[round]] - launches.worked[ends[round - 1]]);
  const auto usual = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, usual);
  return *usual <
         (launches.worked[ends.back()] - launches.worked[ends.front()]) / std::ssize(times) / 3;
}

LaunchLoop step_among(std::vector<LaunchLoop> loops, const Launches& launches) {
  const auto minor = [&](const LaunchLoop& loop) { return is_minor(loop, launches); };
  // Only an outer loop can take one's place. Ranks that share a GPU make even the step uneven.
  const auto outer_end = std::find_if_not(loops.rbegin(), loops.rend(), minor).base();
  loops.erase(std::remove_if(loops.begin(), outer_end, minor), outer_end);
  for (auto loop = loops.begin(); loop + 1 != loops.end(); ++loop) {
    // What an outer loop of one or two launches does is logging, or a check for convergence.
    const bool outer_is_slight = std::all_of(
        loop + 1, loops.end(), [](const LaunchLoop& outer) { return outer.signatures < 3; });
    if (talks_to_host(*loop, launches) || (outer_is_slight && loop->signatures >= 3)) return *loop;
  }
  return loops.back();
}

}  // namespace

std::optional<Period> find_period(std::span<const HostEvent> events) {
  const Launches launches = launches_in(events);
  std::vector<LaunchLoop> loops = loops_of(launches, 2);
  if (loops.empty()) loops = loops_of(launches, 5);
  if (loops.empty()) return std::nullopt;
  const LaunchLoop step = step_among(std::move(loops), launches);
  const std::uint32_t after_first = step.ends->front() + 1;
  const std::uint32_t first =
      std::min(step.starts->front(), after_first - std::min(after_first, step.kernels_per_round));
  return Period{*launches.events[step.ends->back()], launches.events[first]->time,
                step.ends->size(), step.signatures};
}

}  // namespace warpsight::report
