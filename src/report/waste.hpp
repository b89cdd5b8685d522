// What a GPU lost time to.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "warpsight/lines.hpp"

namespace warpsight::report {

enum class Waste : std::uint8_t {
  pageable_copies,
  synchronous_copies,
  synchronous_memsets,
  blocking_synchronization,
  allocation_in_loop,
  tiny_copies,
  launch_bound,
  gpu_gaps,
  low_utilization,
  small_grids,  // It stays the last.
};

/// It leaves out the start-up, which is the first tenth of the GPU's operations.
struct WasteSummary {
  struct Loss {
    std::uint64_t time = 0;
    std::uint64_t count = 0;
    /// What is left of `time` without its two worst moments.
    std::uint64_t recurring = 0;
    /// The call or kernel that was charged most.
    std::string culprit;
    /// The line that was charged most: that of the call or kernel or, for a gap, of the work after
    /// it.
    Place place;
    std::uint64_t time_at_place = 0;
  };

  std::map<Waste, Loss> losses;
  /// The time that these cover.
  std::uint64_t span = 0;
  std::int64_t longest_gap = 0;
  std::int64_t longest_gap_start = 0;  // From the start of the run.
};

}  // namespace warpsight::report
