#include "device/sampler.hpp"

#include <array>

namespace warpsight::device {

std::vector<SampledGpu> gpus_to_sample() {
  const driver::Nvml& nvml = driver::Nvml::get();
  unsigned count = 0;
  nvml.check(nvml.device_count(&count), "NVML");
  std::vector<SampledGpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t handle = nullptr;
    std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> uuid{};
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> name{};
    if (nvml.handle_by_index(index, &handle) != NVML_SUCCESS ||
        nvml.uuid(handle, uuid.data(), uuid.size()) != NVML_SUCCESS) {
      continue;
    }
    nvml.name(handle, name.data(), name.size());
    gpus.push_back({index, uuid.data(), name.data(), handle});
  }
  return gpus;
}

Reading take_reading(const SampledGpu& gpu) {
  const driver::Nvml& nvml = driver::Nvml::get();
  Reading reading;
  nvmlUtilization_t use{};
  if (nvml.utilization(gpu.handle, &use) == NVML_SUCCESS) reading.utilization = use.gpu;
  nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
  if (nvml.memory_v2(gpu.handle, &memory) == NVML_SUCCESS) reading.memory_used = memory.used;
  unsigned milliwatts = 0;
  if (nvml.power(gpu.handle, &milliwatts) == NVML_SUCCESS) reading.milliwatts = milliwatts;
  return reading;
}

}  // namespace warpsight::device
