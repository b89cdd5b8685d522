#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "warpsight/error.hpp"

namespace warpsight {

/// Device memory as CUDA sees it, in bytes. `total` leaves out what the driver reserves, so it is
/// less than `Device::memory_info()` says. An `_mb` is 2^20 bytes, rounded down.
struct WARPSIGHT_API CudaMemoryInfo {
  std::uint64_t free = 0;
  std::uint64_t total = 0;

  /// Asks `cuMemGetInfo`. Throws Error if this thread has no current context; it never creates one.
  static CudaMemoryInfo query();

  [[nodiscard]] constexpr std::uint64_t used() const { return total > free ? total - free : 0; }
  [[nodiscard]] constexpr std::uint64_t free_mb() const { return free >> 20U; }
  [[nodiscard]] constexpr std::uint64_t total_mb() const { return total >> 20U; }
  [[nodiscard]] constexpr std::uint64_t used_mb() const { return used() >> 20U; }
  [[nodiscard]] constexpr double usage_percent() const {
    return total == 0 ? 0 : 100 * static_cast<double>(used()) / static_cast<double>(total);
  }

  friend constexpr bool operator==(const CudaMemoryInfo&, const CudaMemoryInfo&) = default;
};

/// `1024 / 4096 MiB used (25.0%)`.
WARPSIGHT_API std::string to_string(const CudaMemoryInfo& memory);
WARPSIGHT_API std::ostream& operator<<(std::ostream& out, const CudaMemoryInfo& memory);

}  // namespace warpsight
