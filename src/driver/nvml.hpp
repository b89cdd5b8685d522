#pragma once

#include <nvml.h>

#include <string_view>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

/// An NVML function that answers FUNCTION_NOT_FOUND where the driver is too old to have it.
template <class Function>
class NvmlFunction {
 public:
  NvmlFunction(const SharedLibrary& library, const char* symbol)
      : function_(library.optional(symbol)) {}

  template <class... Args>
  nvmlReturn_t operator()(Args... args) const {
    return function_ != nullptr ? function_(args...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }

 private:
  Function* function_;
};

#define WARPSIGHT_NVML(member, symbol) \
  NvmlFunction<decltype(symbol)> member { library, #symbol }

/// NVML, initialised once and for good. Its functions are safe across threads.
struct Nvml {
  /// Throws Error where there is no usable driver.
  static const Nvml& get();

  /// Throws the Error that fits `result`, unless that is success. `subject` is as in "GPU 3".
  void check(nvmlReturn_t result, std::string_view subject) const;

  SharedLibrary library;
  decltype(&nvmlErrorString) error_string = library.required("nvmlErrorString");
  WARPSIGHT_NVML(init, nvmlInit_v2);
  WARPSIGHT_NVML(device_count, nvmlDeviceGetCount_v2);
  WARPSIGHT_NVML(handle_by_index, nvmlDeviceGetHandleByIndex_v2);
  WARPSIGHT_NVML(name, nvmlDeviceGetName);
  WARPSIGHT_NVML(uuid, nvmlDeviceGetUUID);
  WARPSIGHT_NVML(memory_v2, nvmlDeviceGetMemoryInfo_v2);
  WARPSIGHT_NVML(utilization, nvmlDeviceGetUtilizationRates);
  WARPSIGHT_NVML(power, nvmlDeviceGetPowerUsage);
};

#undef WARPSIGHT_NVML

}  // namespace warpsight::driver
