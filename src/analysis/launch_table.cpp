#include "analysis/launch_table.hpp"

#include <algorithm>

#include "model/cuda_errors.hpp"

namespace warpsight::analysis {
namespace {

// Both are far above what a GPU can have queued.
constexpr std::size_t max_pending_launches = 512 << 10;
// Nothing says when a graph's last kernel has arrived, so its launches are kept by age.
constexpr std::size_t max_graph_launches = 128 << 10;

}  // namespace

void LaunchTable::follow(const model::Batch& batch) {
  for (const model::Note& note : batch.notes) {
    launches_block_ = launches_block_ || note.kind == model::NoteKind::launches_block;
  }
  for (const model::GraphNode& node : batch.graph_nodes) node_ranges_[node.node] = node.range;
  for (const model::Launch& launch : batch.launches) add(launch);
  for (const model::Call& call : batch.calls) add(call);
}

void LaunchTable::add(const model::Launch& launch) {
  if (pending_.size() >= max_pending_launches) evict_older_half();
  const std::size_t before = pending_.size();
  Pending::iterator entry;
  if (spare_nodes_.empty()) {
    entry = pending_.try_emplace(launch.correlation).first;
  } else {
    spare_nodes_.back().key() = launch.correlation;
    entry = pending_.insert(std::move(spare_nodes_.back())).position;
    spare_nodes_.pop_back();
  }
  if (pending_.size() == before && !entry->second.launch.graph) ++evicted_;
  entry->second = {launch, ++launches_};
  if (!launch.graph) return;
  graph_launches_.emplace_back(launch.correlation, launches_);
  if (graph_launches_.size() <= max_graph_launches) return;
  const auto oldest = pending_.find(graph_launches_.front().first);
  if (oldest != pending_.end() && oldest->second.order == graph_launches_.front().second) {
    pending_.erase(oldest);
  }
  graph_launches_.pop_front();
}

void LaunchTable::evict_older_half() {
  std::erase_if(pending_, [this](const auto& entry) {
    const bool old = entry.second.order + max_pending_launches / 2 <= launches_;
    if (old && !entry.second.launch.graph) ++evicted_;
    return old;
  });
}

void LaunchTable::add(const model::Call& call) {
  using enum model::CallRole;
  // A blocking launch that is the first to report a fault did run, and is its cause.
  const bool fatal = call.result != 0 && model::is_fatal_error(call.result);
  const bool culprit = launches_block_ && fatal && !faulted_;
  faulted_ = fatal || (faulted_ && call.result != 0);
  if (call.role == launch) {
    const auto found = pending_.find(call.correlation);
    if (found == pending_.end()) return;
    KnownLaunch& known = found->second;
    known.api = call.api;
    known.call_start = call.start;
    known.call_duration = call.duration;
    known.waited_for = launches_block_ && call.result == 0;
    if ((call.result != 0 && !culprit) || (call.captured && !known.launch.graph))
      pending_.erase(found);
  } else if (call.result == 0 && (call.role == sync_context ||
                                  (call.role == sync_stream && call.stream != model::no_id))) {
    std::int64_t& latest = progress_[{call.context, call.stream}].synchronised_at;
    latest = std::max(latest, call.start);
  }
}

model::PathId LaunchTable::with_capture_range(model::PathId launched_in, std::uint64_t node) {
  const auto captured_in = node_ranges_.find(node);
  if (captured_in == node_ranges_.end()) return launched_in;
  const auto [combined, added] =
      combined_ranges_.try_emplace({launched_in, captured_in->second}, launched_in);
  if (added) {
    const auto outer = dictionary_->nodes(launched_in);
    const auto inner = dictionary_->nodes(captured_in->second);
    auto rest = std::mismatch(inner.begin(), inner.end(), outer.begin(), outer.end()).first;
    for (; rest != inner.end(); ++rest) {
      combined->second = dictionary_->intern({combined->second, rest->name, rest->domain});
    }
  }
  return combined->second;
}

std::optional<KnownLaunch> LaunchTable::resolve(const model::Kernel& kernel) {
  const auto found = pending_.find(kernel.correlation);
  if (found == pending_.end()) return std::nullopt;
  found->second.reported = true;
  KnownLaunch known = found->second;
  if (known.launch.graph) {
    known.launch.range = with_capture_range(known.launch.range, kernel.graph_node);
  } else {
    spare_nodes_.push_back(pending_.extract(found));
  }
  known.launch.name = kernel.name;
  if (kernel.timed()) {
    std::uint64_t& finished = progress_[{known.launch.context, known.launch.stream}].finished_order;
    finished = std::max(finished, known.order);
  } else {
    known.grid_id = kernel.grid_id;
    untimed_.push_back(known);
    if (untimed_.size() > max_pending_launches) untimed_.pop_front();
  }
  return known;
}

std::uint64_t LaunchTable::unrecorded() const {
  const auto waiting = std::count_if(pending_.begin(), pending_.end(),
                                     [](const auto& entry) { return !entry.second.launch.graph; });
  return evicted_ + static_cast<std::uint64_t>(waiting);
}

bool LaunchTable::is_suspect(const KnownLaunch& known) const {
  if (known.waited_for) return false;
  for (const std::uint32_t stream : {known.launch.stream, model::no_id}) {
    const auto found = progress_.find({known.launch.context, stream});
    if (found == progress_.end()) continue;
    const auto [finished_order, synchronised_at] = found->second;
    if (stream != model::no_id && finished_order > known.order) return false;
    if (known.call_duration >= 0 && known.call_start + known.call_duration <= synchronised_at) {
      return false;
    }
  }
  return true;
}

std::vector<KnownLaunch> LaunchTable::suspects() const {
  std::vector<KnownLaunch> suspects;
  for (const auto& [correlation, known] : pending_) {
    if (!known.reported && is_suspect(known)) suspects.push_back(known);
  }
  for (const KnownLaunch& known : untimed_) {
    if (is_suspect(known)) suspects.push_back(known);
  }
  std::sort(suspects.begin(), suspects.end(), [](const KnownLaunch& a, const KnownLaunch& b) {
    return std::tie(a.order, a.grid_id) < std::tie(b.order, b.grid_id);
  });
  return suspects;
}

}  // namespace warpsight::analysis
