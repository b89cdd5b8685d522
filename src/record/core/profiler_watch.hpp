// Tells an attachment that the program starts a profiler of its own, whose first call of CUPTI
// then waits until the attachment has left.
#pragma once

#include "record/loader/address_swap.hpp"

namespace warpsight::record {

/// A process has one at a time. Its end lets the profiler go on.
class ProfilerWatch {
 public:
  ProfilerWatch();
  ProfilerWatch(const ProfilerWatch&) = delete;
  ~ProfilerWatch();

  [[nodiscard]] static bool has_seen_one();

 private:
  AddressSwap swap_;
};

}  // namespace warpsight::record
