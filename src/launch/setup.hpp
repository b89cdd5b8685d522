// What recording needs, and whether this machine has it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpsight::launch {

struct SetupCheck {
  std::string name;
  bool found = false;
  std::optional<std::string> version;
  std::optional<std::string> path;
  /// What is wrong, and what mends it.
  std::optional<std::string> problem;
};

/// The driver, NVML, CUPTI and the recorder, in that order. The recorder passes only by recording
/// a kernel, for which this process must have one thread and must not have started CUDA.
std::vector<SetupCheck> check_setup();

}  // namespace warpsight::launch
