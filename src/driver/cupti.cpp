#include "driver/cupti.hpp"

#include "base/fail.hpp"
#include "driver/cuda.hpp"
#include "driver/cupti_search.hpp"

namespace warpsight::driver {

const Cupti& Cupti::get() {
  // Never destroyed, since exit handlers still call it.
  static const Cupti* const cupti = [] {
    // The driver comes first: some releases of CUPTI crash without one.
    int driver_version = 0;
    Cuda::get().driver_version(&driver_version);
    const Cupti found{loaded_cupti().has_value(), find_cupti(driver_version / 1000)};
    constexpr std::uint32_t cupti_12_0 = 18;
    if (found.api_version() < cupti_12_0) {
      fail(ErrorKind::unavailable, "no usable CUPTI: {} is older than CUDA 12. Use CUPTI 12 or 13.",
           found.library.name());
    }
    return new Cupti(found);
  }();
  return *cupti;
}

void Cupti::check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  result_string(result, &text);
  fail(ErrorKind::unavailable,
       "no usable CUPTI: {} of {} failed with {}. Set WARPSIGHT_CUPTI to a CUPTI that matches "
       "the driver and the GPU.",
       call, library.name(), text);
}

std::uint32_t Cupti::api_version() const {
  std::uint32_t version = 0;
  check(get_version(&version), "cuptiGetVersion");
  return version;
}

}  // namespace warpsight::driver
