#include "driver/contexts.hpp"

#include "driver/cuda.hpp"

namespace warpsight::driver {

void synchronize_primary_contexts() {
  const Cuda& cuda = Cuda::get();
  const SharedLibrary& library = cuda.library;
  decltype(&cuDevicePrimaryCtxGetState) state = library.required("cuDevicePrimaryCtxGetState");
  decltype(&cuDevicePrimaryCtxRetain) retain = library.required("cuDevicePrimaryCtxRetain");
  decltype(&cuDevicePrimaryCtxRelease) release = library.required("cuDevicePrimaryCtxRelease_v2");
  decltype(&cuCtxSetCurrent) set_current = library.required("cuCtxSetCurrent");
  decltype(&cuCtxSynchronize) synchronize = library.required("cuCtxSynchronize");
  int count = 0;
  CUcontext before = nullptr;
  if (cuda.device_count(&count) != CUDA_SUCCESS || cuda.current_context(&before) != CUDA_SUCCESS)
    return;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    CUcontext context = nullptr;
    if (cuda.device(&device, ordinal) != CUDA_SUCCESS ||
        state(device, &flags, &active) != CUDA_SUCCESS || active == 0 ||
        retain(&context, device) != CUDA_SUCCESS) {
      continue;
    }
    if (set_current(context) == CUDA_SUCCESS) synchronize();
    set_current(before);
    release(device);
  }
}

}  // namespace warpsight::driver
