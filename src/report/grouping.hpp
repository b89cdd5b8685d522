#pragma once

#include <chrono>

#include "report/kernel_sums.hpp"
#include "report/section.hpp"

namespace warpsight::report {

inline std::chrono::nanoseconds as_duration(std::uint64_t time) {
  return std::chrono::nanoseconds(static_cast<std::int64_t>(time));
}

/// A section that takes its counts and times of kernels from the report's one table of sums.
class Grouping : public Section {
 public:
  Grouping(const resolve::Resolver& resolver, const KernelSums& sums)
      : Section(resolver), sums_(&sums) {}
  /// For whatever it needs besides. The sums already include these events.
  void take(const resolve::Events& /*events*/) override {}

 protected:
  const KernelSums* sums_;
};

}  // namespace warpsight::report
