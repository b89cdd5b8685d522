#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "trace/events.hpp"

namespace warpsight::trace {

/// Folds one process's events into the few that stand for them once they are deleted.
class Summary {
 public:
  void add(const Batch& batch);
  /// `time` is when the events that are kept begin.
  [[nodiscard]] Batch as_batch(std::int64_t time) const;

 private:
  struct Level {
    MemoryTotal total;
    std::int64_t live = 0;
  };
  void add(const MemoryChange& change);
  void add(const TransferTotal& total);

  std::map<std::uint32_t, DeviceInfo> devices_;
  std::unordered_map<std::uint64_t, PathId> graph_nodes_;
  std::map<std::pair<std::uint32_t, NameId>, KernelTotal> kernels_;
  std::map<std::tuple<std::uint32_t, Direction, bool>, TransferTotal> transfers_;
  std::map<std::pair<std::uint32_t, MemoryKind>, Level> levels_;
  std::map<std::tuple<std::uint32_t, MemoryKind, PathId>, std::int64_t> live_;
  std::map<std::tuple<NameId, std::uint32_t, std::uint32_t>, Failure> failures_;
  std::map<std::pair<NoteKind, NameId>, Note> notes_;
  /// What was live is dated to this, so that it precedes every release that is kept.
  std::int64_t last_change_ = 0;
};

}  // namespace warpsight::trace
