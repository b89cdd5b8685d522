#pragma once

#include <map>
#include <unordered_map>

#include "model/events.hpp"

namespace warpsight::model {

/// What one process holds, as its allocations and releases go by. A release whose allocation was
/// lost takes no sum below zero.
class LiveMemory {
 public:
  struct Pool {
    std::int64_t bytes = 0;
    std::unordered_map<SiteId, std::int64_t> by_site;
  };
  using Pools = std::map<std::pair<DeviceNumber, MemoryKind>, Pool>;

  /// Returns what is then held of that kind on that device.
  std::int64_t add(const MemoryChange& change) {
    Pool& pool = pools_[{change.device, change.kind}];
    if (add_to(pool.by_site[change.site], change.bytes) == 0) pool.by_site.erase(change.site);
    return add_to(pool.bytes, change.bytes);
  }

  [[nodiscard]] const Pools& pools() const { return pools_; }

 private:
  static std::int64_t add_to(std::int64_t& sum, std::int64_t change) {
    return sum = std::clamp<std::int64_t>(sum + change, 0, end_of_time / 2);
  }

  Pools pools_;
};

}  // namespace warpsight::model
