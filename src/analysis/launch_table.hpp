// Joins one process's kernels to the calls that launched them, and knows which launches have not
// been seen to finish.
//
// A launch is forgotten once its kernel arrives, so memory follows the work in flight, and a
// correlation id that has wrapped around finds only its latest launch.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/events.hpp"

namespace warpsight::analysis {

struct KnownLaunch {
  model::Launch launch;
  std::uint64_t order = 0;
  /// The call, once it has returned.
  model::NameId api{};
  std::int64_t call_start = 0;
  std::int64_t call_duration = model::no_value;
  /// Of a kernel that was recorded without times.
  std::optional<std::uint64_t> grid_id;
  bool reported = false;
  /// Its call waited for it, and succeeded.
  bool waited_for = false;
};

class LaunchTable {
 public:
  explicit LaunchTable(model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// Takes the batch's graph nodes, launches and calls. Its kernels come after that.
  void follow(const model::Batch& batch);
  /// The kernel's launch, whose range takes in the one that its graph node was captured under.
  std::optional<KnownLaunch> resolve(const model::Kernel& kernel);

  /// Launches that the driver accepted, and of whose kernels there is no record.
  [[nodiscard]] std::uint64_t unrecorded() const;
  /// Launches that no later synchronise or kernel shows to have finished, oldest first.
  [[nodiscard]] std::vector<KnownLaunch> suspects() const;

 private:
  using StreamKey = std::pair<std::uint32_t, std::uint32_t>;  // Context and stream.
  struct Progress {
    std::uint64_t finished_order = 0;
    std::int64_t synchronised_at = model::no_value;
  };

  void add(const model::Launch& launch);
  void add(const model::Call& call);
  void evict_older_half();
  model::PathId with_capture_range(model::PathId launched_in, std::uint64_t node);
  [[nodiscard]] bool is_suspect(const KnownLaunch& known) const;

  model::Dictionary* dictionary_;
  using Pending = std::unordered_map<std::uint32_t, KnownLaunch>;
  Pending pending_;
  std::vector<Pending::node_type> spare_nodes_;  // Allocating one for each launch is slow.
  std::deque<std::pair<std::uint32_t, std::uint64_t>> graph_launches_;  // Correlation and order.
  std::deque<KnownLaunch> untimed_;
  std::map<StreamKey, Progress> progress_;  // A context's own is under stream `no_id`.
  std::unordered_map<std::uint64_t, model::PathId> node_ranges_;
  std::map<std::pair<model::PathId, model::PathId>, model::PathId> combined_ranges_;
  std::uint64_t launches_ = 0;
  std::uint64_t evicted_ = 0;
  bool launches_block_ = false;
  bool faulted_ = false;
};

}  // namespace warpsight::analysis
