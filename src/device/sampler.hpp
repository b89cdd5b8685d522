#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/nvml.hpp"

namespace warpsight::device {

struct SampledGpu {
  std::uint32_t index = 0;
  std::string uuid;
  std::string name;
  nvmlDevice_t handle = nullptr;
};

struct Reading {
  std::optional<std::int64_t> utilization;
  std::optional<std::int64_t> memory_used;
  std::optional<std::int64_t> milliwatts;
};

/// The GPUs that answer. Throws Error where NVML itself does not.
std::vector<SampledGpu> gpus_to_sample();
Reading take_reading(const SampledGpu& gpu);

}  // namespace warpsight::device
