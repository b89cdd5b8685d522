#include "which/which.hpp"

#include <algorithm>
#include <map>

#include "resolve/parameters.hpp"
#include "resolve/resolver.hpp"

namespace warpsight::which {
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

// Keeps the kernels that have one of the ids.
class Collector : public resolve::Pass {
 public:
  Collector(IdSet ids, bool by_correlation, std::optional<std::uint32_t> pid,
            const model::Dictionary& dictionary, Answer& answer)
      : ids_(std::move(ids)),
        by_correlation_(by_correlation),
        pid_(pid),
        decoder_(dictionary),
        answer_(&answer) {}

  void take(const resolve::Events& events) override {
    if (pid_ && events.process->pid != *pid_) return;
    for (const resolve::Kernel& kernel : events.kernels) {
      if (by_correlation_ ? !ids_.contains(number_of(kernel->correlation))
                          : kernel->grid_id == 0 || !ids_.contains(kernel->grid_id)) {
        continue;
      }
      const auto lane = lanes_.try_emplace({events.process->id, kernel.gpu}, lanes_.size()).first;
      if (kernel.arguments != nullptr)
        answer_->arguments[answer_->found.size()] = decoder_.values_of(kernel);
      answer_->found.push_back(
          {*kernel.record, lane->second, kernel.cause.value_or(resolve::Cause{})});
    }
  }

  void spell_out(const resolve::Resolver& resolver) const {
    const resolve::Roster& roster = resolver.roster();
    answer_->lanes.resize(lanes_.size());
    for (const auto& [key, lane] : lanes_) {
      const resolve::Process& process = roster.processes().at(key.first);
      answer_->lanes[lane] = {process.id, process.host, process.pid,
                              roster.gpu(key.second).shown_id, roster.origin(process.clock)};
    }
    for (const Answer::Found& found : answer_->found) {
      for (const model::NameId name : {found.kernel.name, found.cause.api}) {
        if (const auto [entry, added] = answer_->names.try_emplace(name); added)
          entry->second = resolve::full_kernel_name(resolver.dictionary(), name);
      }
      for (const model::SiteId site : {found.cause.site, found.cause.replay_site}) {
        if (const auto [entry, added] = answer_->ranges.try_emplace(site); added) {
          entry->second = range_names(resolver.dictionary(), site);
          answer_->places[site] = resolver.places().of(site);
        }
      }
    }
    answer_->coverage = resolver.coverage();
  }

 private:
  IdSet ids_;
  bool by_correlation_;
  std::optional<std::uint32_t> pid_;
  resolve::ArgumentDecoder decoder_;
  Answer* answer_;
  std::map<std::pair<model::ProcessId, resolve::GpuId>, std::uint32_t> lanes_;
};

// The nodes of one replay share a correlation id, and are together one answer.
void list_all(bool by_correlation, Answer& answer) {
  const auto launch_of = [&](const Answer::Found& found) {
    return std::pair(answer.lanes[found.lane].process, found.cause.call_start);
  };
  bool ambiguous = !by_correlation && answer.found.size() > 1;
  for (const Answer::Found& found : answer.found) {
    ambiguous = ambiguous || launch_of(found) != launch_of(answer.found.front());
  }
  for (std::size_t at = 0; at < answer.found.size(); ++at)
    answer.pairings.push_back({0, at, ambiguous});
  const auto key = [&](const Pairing& pairing) {
    const Answer::Found& found = answer.found[pairing.kernel];
    return std::tuple(answer.lanes[found.lane].pid, !found.kernel.timed(), found.kernel.start);
  };
  std::stable_sort(answer.pairings.begin(), answer.pairings.end(),
                   [&](const Pairing& a, const Pairing& b) { return key(a) < key(b); });
}

void pair_stamps(const WhichOptions& options, Answer& answer) {
  // Another rank's absence takes no kernel from the processes that are here.
  const bool whole = !answer.coverage.any(
      [](model::GapKind kind) { return kind != model::GapKind::missing_rank; });
  std::vector<JoinKernel> kernels;
  kernels.reserve(answer.found.size());
  for (const auto& [kernel, lane, cause] : answer.found) {
    kernels.push_back({lane, answer.lanes[lane].pid, kernel.grid_id, kernel.start, kernel.duration,
                       kernel.graph_node != model::NodeId::none});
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
  answer.excess_offset = joined.excess_offset;
  answer.inconsistent = joined.inconsistent;
}

}  // namespace

Answer answer(const model::Source& source, Question question, const WhichOptions& options,
              const resolve::OwnCode& own) {
  Answer answer;
  std::vector<std::uint64_t> ids;
  const auto* correlation = std::get_if<CorrelationId>(&question);
  auto* stamps = std::get_if<std::vector<StampLine>>(&question);
  if (stamps != nullptr) {
    answer.stamps = std::move(*stamps);
    // With a pid chosen, other processes' stamps are not asked about.
    if (options.pid)
      std::erase_if(answer.stamps,
                    [&](auto& stamp) { return stamp.pid && stamp.pid != options.pid; });
    ids.reserve(answer.stamps.size());
    for (StampLine& stamp : answer.stamps) {
      ids.push_back(stamp.grid_id);
      if (options.pid) stamp.pid = options.pid;
    }
  } else {
    ids.push_back(correlation != nullptr ? correlation->value : std::get<GridId>(question).value);
  }
  model::Dictionary dictionary;
  dictionary.keep_range_names_apart();
  resolve::Resolver resolver(dictionary);
  Collector collector(IdSet(std::move(ids)), correlation != nullptr, options.pid, dictionary,
                      answer);
  resolver.add(collector);
  resolver.own(own);
  resolver.read(source);
  collector.spell_out(resolver);
  if (stamps != nullptr) {
    pair_stamps(options, answer);
  } else {
    list_all(correlation != nullptr, answer);
  }
  return answer;
}

void Answer::describe(const Pairing& pairing, KernelLaunch& launch) const {
  const Found& one = found[pairing.kernel];
  const model::Kernel& kernel = one.kernel;
  const Lane& lane = lanes[one.lane];
  const auto set_if = [](bool known, auto& field, const auto& value) {
    if (known) {
      field = value;
    } else {
      field.reset();
    }
  };
  using std::chrono::nanoseconds;
  launch.name = names.at(kernel.name);
  set_if(!lane.host.empty(), launch.host, lane.host);
  launch.pid = lane.pid;
  launch.device_id = lane.device_id;
  set_if(kernel.grid_id != 0, launch.grid_id, kernel.grid_id);
  launch.correlation_id = number_of(kernel.correlation);
  launch.stream_id = number_if_known(kernel.stream);
  launch.context_id = number_if_known(kernel.context);
  set_if(kernel.graph != 0, launch.graph_id, kernel.graph);
  launch.graph_node_id = number_if_known(kernel.graph_node);
  launch.grid = {kernel.grid_x, kernel.grid_y, kernel.grid_z};
  launch.block = {kernel.block_x, kernel.block_y, kernel.block_z};
  set_if(kernel.timed(), launch.start, nanoseconds(kernel.start - lane.origin));
  set_if(kernel.timed(), launch.duration, nanoseconds(kernel.duration));
  set_if(one.cause.api != model::NameId::none, launch.api, names.at(one.cause.api));
  set_if(one.cause.api != model::NameId::none, launch.call_start,
         nanoseconds(one.cause.call_start - lane.origin));
  launch.thread_id = number_if_known(one.cause.thread);
  launch.ranges = ranges.at(one.cause.site);
  launch.place = places.at(one.cause.site);
  if (one.cause.by_graph) launch.replay = places.at(one.cause.replay_site);
  const auto given = arguments.find(pairing.kernel);
  launch.arguments = given != arguments.end() ? std::optional(given->second) : std::nullopt;
}

bool Answer::any_ambiguous() const {
  return std::any_of(pairings.begin(), pairings.end(), [](auto& one) { return one.ambiguous; });
}

}  // namespace warpsight::which
