#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "model/events.hpp"

namespace warpsight::capture {

/// Folds one process's events into the few that stand for them once they are deleted.
class Summary {
 public:
  void add(const model::Batch& batch);
  /// `time` is when the events that are kept begin.
  [[nodiscard]] model::Batch as_batch(std::int64_t time) const;

 private:
  struct Level {
    model::MemoryTotal total;
    std::int64_t live = 0;
  };
  void add(const model::MemoryChange& change);
  void add(const model::TransferTotal& total);

  std::map<std::uint32_t, model::DeviceInfo> devices_;
  std::unordered_map<std::uint64_t, model::PathId> graph_nodes_;
  std::map<std::pair<std::uint32_t, model::NameId>, model::KernelTotal> kernels_;
  std::map<std::tuple<std::uint32_t, model::Direction, bool>, model::TransferTotal> transfers_;
  std::map<std::pair<std::uint32_t, model::MemoryKind>, Level> levels_;
  std::map<std::tuple<std::uint32_t, model::MemoryKind, model::PathId>, std::int64_t> live_;
  std::map<std::tuple<model::NameId, std::uint32_t, std::uint32_t>, model::Failure> failures_;
  std::map<std::pair<model::NoteKind, model::NameId>, model::Note> notes_;
  /// What was live is dated to this, so that it precedes every release that is kept.
  std::int64_t last_change_ = 0;
};

}  // namespace warpsight::capture
