#include "driver/cupti.hpp"

#include <algorithm>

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
    return new Cupti(find_cupti(driver_version));
  }();
  return *cupti;
}

void Cupti::check(CUptiResult result, const char* call) const {
  if (result == CUPTI_SUCCESS) return;
  fail(ErrorKind::unavailable,
       "no usable CUPTI: {} of {} failed with {}. Set WARPSIGHT_CUPTI to a CUPTI that matches "
       "the driver and the GPU.",
       call, library.name(), name_of(result));
}

void Cupti::check_usable(int driver_version) const {
  // CUPTI 12 counts from 18. From 13, the number is the major version times 10,000, and more.
  const std::uint32_t version = api_version();
  if (version < 18) fail(ErrorKind::unavailable, "{} is older than CUDA 12.", library.name());
  const int major = std::max(static_cast<int>(version / 10'000), 12);
  if (major > driver_version / 1000)
    fail(ErrorKind::unavailable, "{} needs a driver for CUDA {}.", library.name(), major);
  // CUPTI first looks at the driver and the GPUs when it is subscribed to.
  CUpti_SubscriberHandle trial = nullptr;
  const CUptiResult result =
      subscribe(&trial, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  if (result == CUPTI_SUCCESS) {
    unsubscribe(trial);
  } else if (result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    fail(ErrorKind::unavailable, "{} does not start here ({}).", library.name(), name_of(result));
  }
}

const char* Cupti::name_of(CUptiResult result) const {
  const char* text = nullptr;
  result_string(result, &text);
  return text != nullptr ? text : "an unknown error";
}

std::uint32_t Cupti::api_version() const {
  std::uint32_t version = 0;
  check(get_version(&version), "cuptiGetVersion");
  return version;
}

}  // namespace warpsight::driver
