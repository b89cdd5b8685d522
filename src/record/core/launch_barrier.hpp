// Brings the GPUs of a program that has no preloaded hooks to a Standstill, for `attach`.
//
// It stands in for the driver's functions that queue work which can wait. Waiting for a GPU spoils
// a graph that is being captured, so it first needs to see a launch that is no part of a capture.
#pragma once

#include <chrono>
#include <functional>

#include "record/loader/address_swap.hpp"

namespace warpsight::record {

/// A process has one at a time.
class LaunchBarrier {
 public:
  /// Throws Error where the driver is too old.
  LaunchBarrier();
  LaunchBarrier(const LaunchBarrier&) = delete;
  ~LaunchBarrier();

  /// Whether the program has yet to make such a launch.
  [[nodiscard]] static bool awaits_launch();
  /// Runs `action` while launches are held and the GPUs are idle, or at once where there is no
  /// barrier. Returns false if no try of up to `most_patience` found them idle.
  static bool at_standstill(std::chrono::milliseconds most_patience,
                            const std::function<void()>& action);

 private:
  AddressSwap swap_;
};

}  // namespace warpsight::record
