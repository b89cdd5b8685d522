#include "capture/summary.hpp"

#include <algorithm>

#include "model/queue_replay.hpp"

namespace warpsight::capture {
namespace {

// A job that makes graphs without end must not grow without end.
constexpr std::size_t max_carried_nodes = 512 << 10;
constexpr std::size_t max_nodes_with_arguments = 16 << 10;

}  // namespace

void Summary::WorkTotals::add(const model::Batch& batch) {
  for (const model::Kernel& kernel : batch.kernels) {
    const model::KernelTotal none{kernel.device, kernel.name};
    kernels.try_emplace({kernel.device, kernel.name}, none)
        .first->second.add(model::KernelTotal::of(kernel));
  }
  for (const model::Copy& copy : batch.copies) add(model::TransferTotal::of(copy));
  for (const model::Memset& memset : batch.memsets) add(model::TransferTotal::of(memset));
}

void Summary::WorkTotals::add(const model::TransferTotal& total) {
  const auto [entry, added] =
      transfers.try_emplace({total.device, total.direction, total.memset}, total);
  if (!added) entry->second.add(total);
}

void Summary::add_sampled_work(const model::Batch& batch) {
  if (!replay_ && batch.sampled_calls.empty() && batch.chain_nodes.empty()) return;
  if (!replay_) replay_ = std::make_shared<model::QueueReplay>(*dictionary_);
  model::Batch rows;
  replay_->take(batch, rows);
  work_.add(rows);
}

void Summary::add(const model::MemoryChange& change) {
  if (change.device == model::DeviceNumber::none) return;
  last_change_ = change.time;
  const model::MemoryTotal none{change.device, change.kind};
  auto& total = memory_totals_.try_emplace({change.device, change.kind}, none).first->second;
  total.peak = std::max(total.peak, static_cast<std::uint64_t>(live_.add(change)));
  if (change.bytes > 0) ++total.allocations;
}

void Summary::add(const model::Batch& batch) {
  for (const model::SourceFile& file : batch.source_files) source_files_[file.path] = file;
  source_loops_.insert(batch.source_loops.begin(), batch.source_loops.end());
  for (const auto& translation : batch.translations) translations_[translation.from] = translation;
  std::ranges::copy(batch.compilations, std::back_inserter(compilations_));
  for (const auto& call : batch.generated_calls) generated_calls_[call.frame] = call;
  for (const auto& code : batch.kernel_codes) kernel_codes_[{code.name, code.registers}] = code;
  for (const model::DeviceInfo& device : batch.devices) devices_[device.device] = device;
  for (const model::GraphNode& node : batch.graph_nodes) {
    if (graph_nodes_.size() == max_carried_nodes) graph_nodes_.clear();
    graph_nodes_[node.node] = node.site;
  }
  model::for_each_arguments(batch.argument_lists, batch.argument_words,
                            [&](const model::ArgumentList& list, model::Arguments arguments) {
                              if (list.node == model::NodeId::none) return;
                              if (node_arguments_.size() > max_nodes_with_arguments)
                                node_arguments_.clear();
                              node_arguments_[list.node] = {list.correlation, std::move(arguments)};
                            });
  for (const model::StreamInfo& stream : batch.streams) streams_.add(stream);
  work_.add(batch);
  add_sampled_work(batch);
  for (const model::MemoryChange& change : batch.memory) add(change);
  batch.tensors.for_each(
      [&](const model::HeapSpan& span, auto changed) { heaps_[span.device].add(span, changed); });
  if (!batch.windows.empty()) last_window_ = batch.windows.back();
  open_ranges_.follow(batch);
  for (const model::Overlap& overlap : batch.overlaps) overlaps_.add(overlap);
  for (const model::Failure& failure : batch.failures) {
    model::Failure& latest = failures_[{failure.api, failure.code, failure.device}];
    const std::uint64_t count = latest.carried + 1;
    latest = failure;
    latest.carried = count;
  }
  for (const model::Note& note : batch.notes) {
    const bool is_one_of_a_set =
        note.kind == model::NoteKind::uses_device || note.kind == model::NoteKind::seen_stopped ||
        note.kind == model::NoteKind::remark || note.kind == model::NoteKind::gap;
    model::Note& latest = notes_[{note.kind, note.text, is_one_of_a_set ? note.value : 0}];
    const bool adds_up = note.kind == model::NoteKind::dropped_kernels ||
                         note.kind == model::NoteKind::dropped_events;
    latest = {note.time, note.kind, note.value + (adds_up ? latest.value : 0), note.text};
  }
}

model::Batch Summary::as_batch(std::int64_t time) const {
  model::Batch batch;
  const auto copy_values = [](const auto& map, auto& table) {
    for (const auto& [key, value] : map) table.push_back(value);
  };
  copy_values(devices_, batch.devices);
  streams_.append_to(batch.streams);
  // Work that the replay still holds was called for before `time`, so no kept event has it.
  model::Batch held;
  if (replay_) replay_->list_held(held);
  if (replay_) replay_->chains().restate(batch.chain_nodes);
  WorkTotals work = work_;
  work.add(held);
  copy_values(work.kernels, batch.kernel_totals);
  copy_values(work.transfers, batch.transfer_totals);
  copy_values(failures_, batch.failures);
  copy_values(notes_, batch.notes);
  // Whether it is paused depends on which came last.
  std::ranges::stable_sort(batch.notes, {}, &model::Note::time);
  if (last_window_) batch.windows.push_back(*last_window_);
  copy_values(source_files_, batch.source_files);
  batch.source_loops.assign(source_loops_.begin(), source_loops_.end());
  copy_values(translations_, batch.translations);
  batch.compilations = compilations_;
  copy_values(generated_calls_, batch.generated_calls);
  copy_values(kernel_codes_, batch.kernel_codes);
  copy_values(memory_totals_, batch.memory_totals);
  open_ranges_.append_to(batch.open_ranges);
  for (const auto& [device, heap] : heaps_) heap.restate(batch.tensors);
  batch.overlaps = overlaps_.all();
  for (const auto& [node, site] : graph_nodes_) batch.graph_nodes.push_back({node, site});
  for (const auto& [node, latest] : node_arguments_) batch.add(latest.first, node, latest.second);
  for (const auto& [key, pool] : live_.pools()) {
    for (const auto& [site, bytes] : pool.by_site)
      batch.memory.push_back({last_change_, bytes, 0, key.first, site, key.second, true});
  }
  batch.notes.push_back({time, model::NoteKind::window_start});
  return batch;
}

}  // namespace warpsight::capture
