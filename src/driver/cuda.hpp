#pragma once

#include <cuda.h>

#include <string>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

/// The CUDA driver. Loading it initialises nothing.
struct Cuda {
  /// Throws Error where there is no driver.
  static const Cuda& get();

  SharedLibrary library;
  decltype(&cuDriverGetVersion) driver_version = library.required("cuDriverGetVersion");
  decltype(&cuDeviceGetCount) device_count = library.required("cuDeviceGetCount");
  decltype(&cuDeviceGet) device = library.required("cuDeviceGet");
  decltype(&cuDeviceGetName) device_name = library.required("cuDeviceGetName");
  // Unlike _v2, this names the physical GPU of a MIG instance.
  decltype(&cuDeviceGetUuid) device_uuid = library.required("cuDeviceGetUuid");
  decltype(&cuDeviceGetAttribute) device_attribute = library.required("cuDeviceGetAttribute");
  decltype(&cuPointerGetAttribute) pointer_attribute = library.required("cuPointerGetAttribute");
};

/// NVML's spelling: `GPU-` and five groups of hexadecimal digits.
std::string prefixed_uuid(const CUuuid& uuid);

}  // namespace warpsight::driver
