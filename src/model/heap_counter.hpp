// An allocator's totals on one GPU, in one cache line. One thread at a time counts, and another may
// take meanwhile. No peak is lost by that, though it can fall to the next take.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <utility>

namespace warpsight::model {

/// What a number of changes came to.
struct HeapTotals {
  std::uint64_t changes = 0;
  std::uint64_t allocations = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::int64_t highest_reserved = 0;
  std::int64_t allocated = 0;
  std::int64_t reserved = 0;
};

class alignas(64) HeapCounter {
 public:
  void count(bool allocates, std::int64_t allocated, std::int64_t reserved) {
    allocated_.store(allocated, relaxed);
    reserved_.store(reserved, relaxed);
    if (allocated < lowest_.load(relaxed)) lowest_.store(allocated, relaxed);
    if (allocated > highest_.load(relaxed)) highest_.store(allocated, relaxed);
    if (reserved > highest_reserved_.load(relaxed)) highest_reserved_.store(reserved, relaxed);
    allocations_.store(allocations_.load(relaxed) + (allocates ? 1 : 0), relaxed);
    changes_.store(changes_.load(relaxed) + 1, std::memory_order_release);
  }

  /// Since the last take.
  HeapTotals take() {
    const std::uint64_t changes = changes_.load(std::memory_order_acquire);
    if (changes == taken_changes_) return {};
    const std::uint64_t allocations = allocations_;
    const std::int64_t allocated = allocated_;
    const std::int64_t reserved = reserved_;
    return {changes - std::exchange(taken_changes_, changes),
            allocations - std::exchange(taken_allocations_, allocations),
            std::min(lowest_.exchange(no_low), allocated),
            std::max(highest_.exchange(0), allocated),
            std::max(highest_reserved_.exchange(0), reserved),
            allocated,
            reserved};
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr std::int64_t no_low = std::numeric_limits<std::int64_t>::max();

  std::atomic<std::uint64_t> changes_ = 0;
  std::atomic<std::uint64_t> allocations_ = 0;
  std::atomic<std::int64_t> lowest_ = no_low;
  std::atomic<std::int64_t> highest_ = 0;
  std::atomic<std::int64_t> highest_reserved_ = 0;
  std::atomic<std::int64_t> allocated_ = 0;
  std::atomic<std::int64_t> reserved_ = 0;
  std::uint64_t taken_changes_ = 0;
  std::uint64_t taken_allocations_ = 0;
};

}  // namespace warpsight::model
