// What /proc tells anyone about a process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpsight {

struct ProcessFacts {
  std::uint32_t pid = 0;
  std::uint32_t parent = 0;
  std::uint32_t uid = 0;
  /// In clock ticks since the boot. With the pid, it tells one process from all others.
  std::uint64_t start = 0;
  double cpu_seconds = 0;
  std::vector<std::string> command;
};

/// Empty once it is gone.
std::optional<ProcessFacts> facts_of_process(std::uint32_t pid);

}  // namespace warpsight
