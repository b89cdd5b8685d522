// Finds the kernel that each stamp was taken in.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "which/stamp_reader.hpp"

namespace warpsight::which {

/// What the join needs to know of a kernel. A lane is one process's use of one GPU: within it, a
/// grid id repeats only in replays, and the clocks have one offset.
struct JoinKernel {
  std::uint32_t lane = 0;
  std::uint32_t pid = 0;
  std::uint64_t grid_id = 0;
  std::int64_t start = 0;
  std::int64_t duration = 0;  // Negative if unknown.
  bool in_graph = false;
};

struct Pairing {
  std::size_t stamp = 0;
  std::size_t kernel = 0;
  bool ambiguous = false;
};

inline constexpr std::size_t max_candidates = 64;

struct Joined {
  /// In stamp order, with at most `max_candidates` for a stamp.
  std::vector<Pairing> pairings;
  /// Some stamps had grid ids of the trace, but times too far from it.
  std::optional<std::int64_t> excess_offset;
  /// Some had its grid ids, but times that fit no steady offset.
  bool inconsistent = false;
};

/// `whole` says that the trace lacks no kernel.
Joined join_stamps(std::span<const StampLine> stamps, std::span<const JoinKernel> kernels,
                   bool whole, std::optional<std::int64_t> max_offset);

}  // namespace warpsight::which
