// The time that a move or a fault of managed memory costs. Such times overlap, and only their union
// counts.
#pragma once

#include "model/event_rows.hpp"
#include "report/migration_row.hpp"

namespace warpsight::report {

struct MigrationStall {
  std::int64_t start = 0;
  std::int64_t end = 0;
  Mover mover{};
};

/// The driver times neither its handling of a fault of the host's nor the mapping of the pages
/// that came. docs/cuda-cpp.md has the allowances for them.
inline MigrationStall stall_of(const model::PageFault& fault) {
  constexpr std::int64_t time_to_first_copy = 25'000;
  return fault.duration >= 0
             ? MigrationStall{fault.start, fault.start + fault.duration, Mover::kernel}
             : MigrationStall{fault.start, fault.start + time_to_first_copy, Mover::host};
}

inline MigrationStall stall_of(const model::Copy& copy) {
  constexpr std::int64_t time_to_resume = 40'000;
  constexpr std::uint64_t bytes_mapped_per_nanosecond = 7;
  constexpr std::uint64_t largest_block = 2 << 20;
  constexpr std::int64_t time_between_prefetched_blocks = 10'000;
  if (copy.migration == model::Migration::prefetch)
    return {copy.start, copy.end() + time_between_prefetched_blocks, Mover::prefetch};
  if (copy.migration == model::Migration::eviction ||
      copy.direction != model::Direction::from_device)
    return {copy.start, copy.end(), Mover::kernel};
  const auto mapping =
      static_cast<std::int64_t>(std::min(copy.bytes, largest_block) / bytes_mapped_per_nanosecond);
  return {copy.start, copy.end() + time_to_resume + mapping, Mover::host};
}

}  // namespace warpsight::report
