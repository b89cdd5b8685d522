#include <nvml.h>

#include <cstdio>
#include <cstring>

#include "identity.hpp"

namespace {

unsigned index_of(nvmlDevice_t device) { return reinterpret_cast<std::uintptr_t>(device) - 1; }

}  // namespace

extern "C" {

const char* nvmlErrorString(nvmlReturn_t) { return "Fake Error"; }
nvmlReturn_t nvmlInit_v2() { return static_cast<nvmlReturn_t>(fake::setting("FAKE_NVML_INIT", 0)); }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 8;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = reinterpret_cast<nvmlDevice_t>(std::uintptr_t{index} + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t, char* name, unsigned size) {
  std::snprintf(name, size, "%s", fake::gpu_name);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  const unsigned pair = fake::uuid_byte(index_of(device)) * 0x101;
  std::snprintf(uuid, size, "GPU-%x%x-%x-%x-%x-%x%x%x", pair, pair, pair, pair, pair, pair, pair,
                pair);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* use) {
  *use = {40 + index_of(device), 10};
  return NVML_SUCCESS;
}
}
