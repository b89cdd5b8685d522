// How people and build tools spell a target.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "warpsight/architecture.hpp"

namespace warpsight::arch {

struct NamedTarget {
  CudaTarget target;
  /// The spelling asked for PTX as well, as `8.6+PTX` and `compute_86` do.
  bool with_ptx = false;
};

/// Takes `86`, `8.6`, `sm_86`, `compute_90a`, `ampere86`, `8.6+PTX`, `86-real`, `hopper` or a
/// product's name. Throws Error for anything that is not one target of CUDA_SUPPORT.
NamedTarget parse_target(std::string_view text);

struct BuildFlags {
  std::string nvcc;
  std::string cmake;
  /// PyTorch has no spelling for `f` targets.
  std::optional<std::string> pytorch;
};

BuildFlags build_flags(NamedTarget named);

}  // namespace warpsight::arch
