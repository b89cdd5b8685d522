// Calls name no GPU. The one that a call holds up is taken to be the one that last began a kernel
// of its thread or, if there is none, of any thread. Times alone decide, never the order of
// records.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "base/sort_runs.hpp"
#include "resolve/pass.hpp"

namespace warpsight::report {

/// Of one process.
class HeldUpGpus {
 public:
  void add_kernel(model::ThreadId thread, resolve::GpuId gpu, std::int64_t start) {
    if (latest_ == nullptr || latest_key_ != Key{thread, gpu})
      latest_ = &lanes_[latest_key_ = {thread, gpu}];
    latest_->starts.push_back(start);
    latest_->sorted = false;
  }

  /// Empty where no kernel had begun by `time`.
  std::optional<resolve::GpuId> at(model::ThreadId thread, std::int64_t time) {
    std::optional<std::tuple<bool, std::int64_t, resolve::GpuId>> best;
    for (auto& [key, lane] : lanes_) {
      if (!std::exchange(lane.sorted, true)) sort_runs(lane.starts);
      const auto later = std::upper_bound(lane.starts.begin(), lane.starts.end(), time);
      if (later != lane.starts.begin())
        best = std::max(best, {{key.first == thread, *std::prev(later), key.second}});
    }
    return best ? std::optional(std::get<resolve::GpuId>(*best)) : std::nullopt;
  }

  /// No earlier time will be asked about.
  void forget_before(std::int64_t time) {
    // Threads that come and go without end must not be remembered without end.
    constexpr std::size_t max_idle_lanes = 64;
    for (auto lane = lanes_.begin(); lane != lanes_.end();) {
      auto& [starts, sorted] = lane->second;
      if (!std::exchange(sorted, true)) sort_runs(starts);
      const auto later = std::upper_bound(starts.begin(), starts.end(), time);
      const bool idle = later == starts.end();
      if (later != starts.begin()) starts.erase(starts.begin(), std::prev(later));
      lane = idle && lanes_.size() > max_idle_lanes ? lanes_.erase(lane) : std::next(lane);
    }
    latest_ = nullptr;
  }

 private:
  using Key = std::pair<model::ThreadId, resolve::GpuId>;
  struct Lane {
    std::vector<std::int64_t> starts;
    bool sorted = true;
  };

  std::map<Key, Lane> lanes_;
  Lane* latest_ = nullptr;
  Key latest_key_;
};

}  // namespace warpsight::report
