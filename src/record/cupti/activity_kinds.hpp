// Decides which kinds of record CUPTI makes: those that Warpsight or the program's own profiler
// wants.
#pragma once

#include <atomic>
#include <bitset>
#include <mutex>
#include <optional>

#include "record/cupti/subscription.hpp"

namespace warpsight::record {

class ActivityKinds {
 public:
  using Set = std::bitset<256>;

  ActivityKinds(const driver::Cupti& cupti, const Subscription& subscription);

  /// Kernels, copies and memsets, for Warpsight.
  CUptiResult trace_work(bool on);
  /// From now on, work includes the migrations and the faults of managed memory.
  CUptiResult trace_migrations();
  /// It is never turned off again: a graph that is traced one way and then the other can hang.
  CUptiResult trace_whole_graphs();
  [[nodiscard]] bool traces_whole_graphs() const { return whole_graphs_; }
  CUptiResult switch_for_guest(CUpti_ActivityKind kind, bool on);
  /// After cuptiFinalize, which turns all off.
  void forget();

 private:
  CUptiResult apply(CUpti_ActivityKind kind);

  const driver::Cupti* cupti_;
  const Subscription* subscription_;
  bool has_peer_copy_fault_;
  std::atomic<bool> whole_graphs_ = false;

  std::mutex mutex_;                       // Guards the rest.
  std::optional<CUptiResult> migrations_;  // How configuring them went.
  Set ours_;
  Set guests_;
  Set enabled_;
};

}  // namespace warpsight::record
