#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <unordered_map>

#include "model/heap_state.hpp"
#include "model/live_memory.hpp"
#include "model/open_ranges.hpp"
#include "model/stream_orders.hpp"

namespace warpsight::model {
class QueueReplay;
}

namespace warpsight::capture {

/// Folds one process's events into the few that stand for them once they are deleted.
class Summary {
 public:
  explicit Summary(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  void add(const model::Batch& batch);
  /// `time` is when the events that are kept begin.
  [[nodiscard]] model::Batch as_batch(std::int64_t time) const;

 private:
  struct WorkTotals {
    void add(const model::Batch& batch);
    void add(const model::TransferTotal& total);

    std::map<std::pair<model::DeviceNumber, model::NameId>, model::KernelTotal> kernels;
    std::map<std::tuple<model::DeviceNumber, model::Direction, bool>, model::TransferTotal>
        transfers;
  };

  void add(const model::MemoryChange& change);
  void add_sampled_work(const model::Batch& batch);

  const model::Dictionary* dictionary_;
  std::shared_ptr<model::QueueReplay> replay_;  // Null until there are sampled calls.
  WorkTotals work_;
  std::map<model::DeviceNumber, model::DeviceInfo> devices_;
  std::map<model::DeviceNumber, model::HeapState> heaps_;
  std::unordered_map<model::NodeId, model::SiteId> graph_nodes_;
  std::unordered_map<model::NodeId, std::pair<model::Correlation, model::Arguments>>
      node_arguments_;
  std::map<std::pair<model::DeviceNumber, model::MemoryKind>, model::MemoryTotal> memory_totals_;
  model::LiveMemory live_;
  std::map<model::NameId, model::SourceFile> source_files_;
  std::set<model::SourceLoop> source_loops_;
  std::map<model::StackId, model::Translation> translations_;
  std::vector<model::Compilation> compilations_;
  std::map<model::SiteId, model::GeneratedCall> generated_calls_;
  std::map<std::pair<model::NameId, std::uint32_t>, model::KernelCode> kernel_codes_;
  model::OpenRanges open_ranges_;
  model::Overlaps overlaps_;
  model::StreamOrders streams_;
  std::map<std::tuple<model::NameId, std::uint32_t, model::DeviceNumber>, model::Failure> failures_;
  std::map<std::tuple<model::NoteKind, model::NameId, std::int64_t>, model::Note> notes_;
  std::optional<model::Window> last_window_;
  /// What was live is dated to this, so that it precedes every release that is kept.
  std::int64_t last_change_ = 0;
};

}  // namespace warpsight::capture
