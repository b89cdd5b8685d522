#include "trace/summary.hpp"

#include <algorithm>

namespace warpsight::trace {
namespace {

// A job that makes graphs without end must not grow without end.
constexpr std::size_t max_carried_nodes = 512 << 10;

}  // namespace

void Summary::add(const TransferTotal& total) {
  const auto [entry, added] =
      transfers_.try_emplace({total.device, total.direction, total.memset}, total);
  if (!added) entry->second.add(total);
}

void Summary::add(const MemoryChange& change) {
  if (change.device == no_id) return;
  last_change_ = change.time;
  auto& [total, live] =
      levels_.try_emplace({change.device, change.kind}, Level{{change.device, change.kind}})
          .first->second;
  live = std::max<std::int64_t>(live + change.bytes, 0);
  total.peak = std::max(total.peak, static_cast<std::uint64_t>(live));
  if (change.bytes > 0) ++total.allocations;
  const auto key = std::tuple(change.device, change.kind, change.range);
  std::int64_t& held = live_[key];
  held += change.bytes;
  if (held <= 0) live_.erase(key);
}

void Summary::add(const Batch& batch) {
  for (const DeviceInfo& device : batch.devices) devices_[device.device] = device;
  for (const GraphNode& node : batch.graph_nodes) {
    if (graph_nodes_.size() == max_carried_nodes) graph_nodes_.clear();
    graph_nodes_[node.node] = node.range;
  }
  for (const Kernel& kernel : batch.kernels) {
    const KernelTotal none{kernel.device, kernel.name};
    kernels_.try_emplace({kernel.device, kernel.name}, none)
        .first->second.add(KernelTotal::of(kernel));
  }
  for (const Copy& copy : batch.copies) add(TransferTotal::of(copy));
  for (const Memset& memset : batch.memsets) add(TransferTotal::of(memset));
  for (const MemoryChange& change : batch.memory) add(change);
  for (const Failure& failure : batch.failures) {
    Failure& latest = failures_[{failure.api, failure.code, failure.device}];
    const std::uint64_t count = latest.carried + 1;
    latest = failure;
    latest.carried = count;
  }
  for (const Note& note : batch.notes) {
    Note& latest = notes_[{note.kind, note.text}];
    const bool adds_up =
        note.kind == NoteKind::dropped_kernels || note.kind == NoteKind::dropped_events;
    latest = {note.time, note.kind, note.value + (adds_up ? latest.value : 0), note.text};
  }
}

Batch Summary::as_batch(std::int64_t time) const {
  Batch batch;
  const auto copy_values = [](const auto& map, auto& table) {
    for (const auto& [key, value] : map) table.push_back(value);
  };
  copy_values(devices_, batch.devices);
  copy_values(kernels_, batch.kernel_totals);
  copy_values(transfers_, batch.transfer_totals);
  copy_values(failures_, batch.failures);
  copy_values(notes_, batch.notes);
  for (const auto& [node, range] : graph_nodes_) batch.graph_nodes.push_back({node, range});
  for (const auto& [key, level] : levels_) batch.memory_totals.push_back(level.total);
  for (const auto& [key, bytes] : live_) {
    const auto [device, kind, range] = key;
    batch.memory.push_back({last_change_, bytes, 0, device, range, kind, true});
  }
  batch.notes.push_back({time, NoteKind::window_start});
  return batch;
}

}  // namespace warpsight::trace
