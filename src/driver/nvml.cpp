#include "driver/nvml.hpp"

#include "base/fail.hpp"

namespace warpsight::driver {

const Nvml& Nvml::get() {
  // Never destroyed, since other threads may still sample at exit.
  static const Nvml* const nvml = [] {
    SharedLibrary found("libnvidia-ml.so.1");
    if (!found) {
      fail(ErrorKind::no_driver,
           "no NVIDIA driver: libnvidia-ml.so.1 cannot be loaded. Install the driver or, in a "
           "container, pass the GPUs in (docker run --gpus all).");
    }
    const Nvml loaded{std::move(found)};
    loaded.check(loaded.init(), "NVML");
    return new Nvml(loaded);
  }();
  return *nvml;
}

void Nvml::check(nvmlReturn_t result, std::string_view subject) const {
  switch (result) {
    case NVML_SUCCESS:
      return;
    case NVML_ERROR_DRIVER_NOT_LOADED:
      fail(ErrorKind::no_driver,
           "no NVIDIA driver: its kernel module is not loaded. Run `modprobe nvidia`, or install "
           "the driver.");
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
      fail(ErrorKind::driver_mismatch,
           "driver and library mismatch: the loaded NVIDIA kernel module is of another version "
           "than libnvidia-ml.so.1, as after an upgrade. Reboot, or reload the module.");
    case NVML_ERROR_NO_PERMISSION:
      fail(ErrorKind::no_permission,
           "no permission to use {}. Check access to /dev/nvidia*, and which GPUs the job or "
           "container was given.",
           subject);
    case NVML_ERROR_GPU_IS_LOST:
      fail(ErrorKind::gpu_lost,
           "{} is lost: it has fallen off the bus. Look for Xid messages in dmesg, then reboot.",
           subject);
    default:
      fail(ErrorKind::driver, "{} answered \"{}\" (NVML error {}). See whether nvidia-smi works.",
           subject, error_string(result), static_cast<int>(result));
  }
}

}  // namespace warpsight::driver
