#include "analysis/which.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/aggregator.hpp"
#include "base/units.hpp"

namespace warpsight::analysis {
namespace {

// Sorted ids, with a short cut for the usual case that they are consecutive.
class IdSet {
 public:
  explicit IdSet(std::vector<std::uint64_t> ids) : ids_(std::move(ids)) {
    if (!std::is_sorted(ids_.begin(), ids_.end())) std::sort(ids_.begin(), ids_.end());
    ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  }

  [[nodiscard]] bool contains(std::uint64_t id) const {
    if (!ids_.empty() && id - ids_.front() < ids_.size() && ids_[id - ids_.front()] == id)
      return true;
    return std::binary_search(ids_.begin(), ids_.end(), id);
  }

 private:
  std::vector<std::uint64_t> ids_;
};

// Keeps the kernels that have one of the ids. Returns whether the trace lacks no kernel at all.
bool collect(const model::Source& source, const IdSet& ids, bool by_correlation,
             std::optional<std::uint32_t> pid, Answer& answer) {
  model::Dictionary dictionary;
  std::map<std::pair<model::ProcessId, const DeviceTally*>, std::uint32_t> places;
  Aggregator aggregator(dictionary, Aggregator::Depth::figures, [&](const SeenKernel& seen) {
    if (pid && seen.process.pid != *pid) return;
    if (by_correlation ? !ids.contains(seen.kernel.correlation)
                       : seen.kernel.grid_id == 0 || !ids.contains(seen.kernel.grid_id)) {
      return;
    }
    const auto [place, added] = places.try_emplace({seen.process_id, &seen.device}, places.size());
    if (added) answer.places.push_back({seen.process_id, seen.process.host, seen.process.pid});
    Answer::Found& found = answer.found.emplace_back(Answer::Found{seen.kernel, place->second});
    if (!seen.launch) return;
    found.thread = seen.launch->launch.thread;
    found.api = seen.launch->api;
    found.range = seen.launch->launch.range;
    found.call_start = seen.launch->call_start;
  });
  model::ReadContext context{dictionary};
  source.read(context, aggregator);

  for (const auto& [key, place] : places) {
    answer.places[place].device_id = key.second->shown_id();
    answer.places[place].origin = aggregator.origin_of(key.first);
  }
  for (const Answer::Found& found : answer.found) {
    for (const model::NameId name : {found.kernel.name, found.api}) {
      if (const auto [entry, added] = answer.names.try_emplace(name); added) {
        entry->second = full_kernel_name(dictionary, name);
      }
    }
    if (const auto [entry, added] = answer.ranges.try_emplace(found.range); added) {
      entry->second = range_names(dictionary, found.range);
    }
  }
  const Report report = aggregator.report();
  answer.completeness = report.completeness;
  return report.completeness.complete && !report.partial;
}

// The nodes of one replay share a correlation id, and are together one answer.
void list_all(bool by_correlation, Answer& answer) {
  const auto launch_of = [&](const Answer::Found& found) {
    return std::pair(answer.places[found.place].process, found.call_start);
  };
  bool ambiguous = !by_correlation && answer.found.size() > 1;
  for (const Answer::Found& found : answer.found) {
    ambiguous = ambiguous || launch_of(found) != launch_of(answer.found.front());
  }
  for (std::size_t at = 0; at < answer.found.size(); ++at)
    answer.pairings.push_back({0, at, ambiguous});
  const auto key = [&](const Pairing& pairing) {
    const Answer::Found& found = answer.found[pairing.kernel];
    return std::tuple(answer.places[found.place].pid, !found.kernel.timed(), found.kernel.start);
  };
  std::stable_sort(answer.pairings.begin(), answer.pairings.end(),
                   [&](const Pairing& a, const Pairing& b) { return key(a) < key(b); });
  if (ambiguous) {
    answer.notes.emplace_back(
        "several launches have this id: each process counts for itself (choose one with --pid), "
        "and "
        "a graph's replays repeat their grid ids (tell them apart with --stamps)");
  }
}

void pair_stamps(bool whole, const WhichOptions& options, Answer& answer) {
  std::vector<JoinKernel> kernels;
  kernels.reserve(answer.found.size());
  for (const auto& [kernel, place, thread, api, range, call_start] : answer.found) {
    kernels.push_back({place, answer.places[place].pid, kernel.grid_id, kernel.start,
                       kernel.duration, kernel.graph_node != 0});
  }
  Joined joined =
      join_stamps(answer.stamps, kernels, whole,
                  options.max_offset ? std::optional(options.max_offset->count()) : std::nullopt);
  answer.pairings = std::move(joined.pairings);
  auto pairing = answer.pairings.begin();
  for (std::size_t stamp = 0; stamp < answer.stamps.size(); ++stamp) {
    if (pairing == answer.pairings.end() || pairing->stamp != stamp)
      answer.unmatched.push_back(stamp);
    while (pairing != answer.pairings.end() && pairing->stamp == stamp) ++pairing;
  }
  if (std::any_of(answer.pairings.begin(), answer.pairings.end(),
                  [](auto& one) { return one.ambiguous; })) {
    answer.notes.push_back(
        fmt::format("some stamps fit several kernels, of which up to {} are listed. Add pid= to "
                    "the stamps, and "
                    "stamp one launch outside the graph, near its replays",
                    max_candidates));
  }
  if (answer.unmatched.empty()) return;
  if (joined.excess_offset) {
    answer.notes.push_back(
        fmt::format("some stamps are {} away from the kernels with their grid ids, so they seem to "
                    "be from another "
                    "run. If not, the GPU's clock has drifted that far: pass --pid or --max-offset",
                    format_duration(*joined.excess_offset)));
  } else if (joined.inconsistent) {
    answer.notes.emplace_back(
        "the stamps' times fit no steady clock offset, so they seem to be from another run");
  } else {
    answer.notes.emplace_back(
        "the unmatched stamps are from another run or process, or their kernels were not recorded");
  }
}

}  // namespace

Answer which(const model::Source& source, Question question, const WhichOptions& options) {
  Answer answer;
  std::vector<std::uint64_t> ids;
  const auto* correlation = std::get_if<CorrelationId>(&question);
  auto* stamps = std::get_if<std::vector<input::StampLine>>(&question);
  if (stamps != nullptr) {
    answer.stamps = std::move(*stamps);
    // With a pid chosen, other processes' stamps are not asked about.
    if (options.pid)
      std::erase_if(answer.stamps,
                    [&](auto& stamp) { return stamp.pid && stamp.pid != options.pid; });
    ids.reserve(answer.stamps.size());
    for (input::StampLine& stamp : answer.stamps) {
      ids.push_back(stamp.grid_id);
      if (options.pid) stamp.pid = options.pid;
    }
  } else {
    ids.push_back(correlation != nullptr ? correlation->value : std::get<GridId>(question).value);
  }
  const bool whole =
      collect(source, IdSet(std::move(ids)), correlation != nullptr, options.pid, answer);
  if (stamps != nullptr) {
    pair_stamps(whole, options, answer);
  } else {
    list_all(correlation != nullptr, answer);
  }
  if (!whole) {
    answer.notes.insert(answer.notes.end(), answer.completeness.reasons.begin(),
                        answer.completeness.reasons.end());
  }
  return answer;
}

void Answer::describe(const Pairing& pairing, KernelLaunch& launch) const {
  const Found& one = found[pairing.kernel];
  const model::Kernel& kernel = one.kernel;
  const Place& place = places[one.place];
  const auto set_if = [](bool known, auto& field, const auto& value) {
    if (known) {
      field = value;
    } else {
      field.reset();
    }
  };
  using std::chrono::nanoseconds;
  launch.name = names.at(kernel.name);
  set_if(!place.host.empty(), launch.host, place.host);
  launch.pid = place.pid;
  launch.device_id = place.device_id;
  set_if(kernel.grid_id != 0, launch.grid_id, kernel.grid_id);
  launch.correlation_id = kernel.correlation;
  launch.stream_id = model::known_id(kernel.stream);
  launch.context_id = model::known_id(kernel.context);
  set_if(kernel.graph != 0, launch.graph_id, kernel.graph);
  set_if(kernel.graph_node != 0, launch.graph_node_id, kernel.graph_node);
  launch.grid = {kernel.grid_x, kernel.grid_y, kernel.grid_z};
  launch.block = {kernel.block_x, kernel.block_y, kernel.block_z};
  set_if(kernel.timed(), launch.start, nanoseconds(kernel.start - place.origin));
  set_if(kernel.timed(), launch.duration, nanoseconds(kernel.duration));
  set_if(one.api != model::NameId::none, launch.api, names.at(one.api));
  set_if(one.api != model::NameId::none, launch.call_start,
         nanoseconds(one.call_start - place.origin));
  launch.thread_id = model::known_id(one.thread);
  launch.ranges = ranges.at(one.range);
}

Matches Answer::spelled_out() const {
  Matches result{{}, unmatched, notes};
  result.matches.reserve(pairings.size());
  for (const Pairing& pairing : pairings) {
    Match& match = result.matches.emplace_back();
    if (!stamps.empty()) match.stamp = pairing.stamp;
    match.ambiguous = pairing.ambiguous;
    describe(pairing, match.launch);
  }
  return result;
}

}  // namespace warpsight::analysis
