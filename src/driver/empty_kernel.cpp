#include "driver/empty_kernel.hpp"

#include "base/fail.hpp"
#include "driver/cuda.hpp"

namespace warpsight::driver {
namespace {

// The driver compiles this for any GPU that CUDA 12 or 13 supports.
constexpr const char* empty_kernel_ptx = R"(.version 7.0
.target sm_50
.address_size 64
.visible .entry warpsight_trial() { ret; }
)";

template <class Function, class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  Function* function = Cuda::get().library.required(symbol);
  if (const CUresult result = function(arguments...); result != CUDA_SUCCESS) {
    fail(ErrorKind::driver,
         "a trial kernel could not run: {} failed with error {}. Check that the first visible GPU "
         "is free for use, or choose another with CUDA_VISIBLE_DEVICES.",
         symbol, static_cast<int>(result));
  }
}

}  // namespace

void run_empty_kernel() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  call_driver<decltype(cuInit)>("cuInit", 0U);
  call_driver<decltype(cuDeviceGet)>("cuDeviceGet", &device, 0);
  call_driver<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain", &context, device);
  call_driver<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent", context);
  call_driver<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, empty_kernel_ptx);
  call_driver<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &kernel, module,
                                             "warpsight_trial");
  call_driver<decltype(cuLaunchKernel)>("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U,
                                        nullptr, nullptr, nullptr);
  call_driver<decltype(cuCtxSynchronize)>("cuCtxSynchronize");
}

}  // namespace warpsight::driver
