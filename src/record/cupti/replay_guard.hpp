// Keeps the last replay of a graph before a pause from getting a wrong end.
//
// Once tracing is off, a graph's nodes still write their ends where its last traced replay did. So
// tracing lingers into the pause until those records are in, and what it adds is thrown away.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_set>

#include "model/events.hpp"

namespace warpsight::record {

class ReplayGuard {
 public:
  // These are for the program's threads.
  void note_replay() { has_replayed_.store(true, std::memory_order_relaxed); }
  /// For a call that was made in a pause.
  void leave_out(model::Correlation call);

  /// At the start of a pause. Returns whether tracing must linger.
  bool begin_lingering();
  void end_lingering() { lingers_ = false; }
  [[nodiscard]] bool lingers() const { return lingers_.load(std::memory_order_relaxed); }

  // These are for the worker.
  /// Takes the work that was left out from `batch`, and sees which replays have come in.
  void sift(model::Batch& batch);
  [[nodiscard]] bool awaits_replays() const { return !awaited_.empty(); }
  /// A launch that failed, or of a graph with no work, never comes in.
  void give_up() { awaited_.clear(); }

 private:
  std::atomic<bool> has_replayed_ = false;
  std::atomic<bool> lingers_ = false;
  /// Each stream's latest.
  std::map<std::pair<model::ContextId, model::StreamId>, model::Correlation> awaited_;

  std::mutex mutex_;
  std::unordered_set<model::Correlation> left_out_;
};

}  // namespace warpsight::record
