#pragma once

#include <vector>

#include "analysis/device_tally.hpp"

namespace warpsight::analysis {

/// What one GPU lost time to. `origin` is when its host's recording began. Without `all_kernels`,
/// what looks idle may not have been, and only the clocks are judged.
std::vector<Finding> find_waste(const DeviceTally& gpu, const model::Dictionary& dictionary,
                                std::int64_t origin, bool all_kernels);

/// Keeps the worst of each rule, and puts the most time at stake first.
std::vector<Finding> worst_first(std::vector<Finding> findings);

}  // namespace warpsight::analysis
