#include <ostream>

#include "base/fail.hpp"
#include "driver/cuda.hpp"
#include "warpsight/memory.hpp"

namespace warpsight {

CudaMemoryInfo CudaMemoryInfo::query() {
  const driver::Cuda& cuda = driver::Cuda::get();
  CUcontext context = nullptr;
  if (cuda.current_context(&context) != CUDA_SUCCESS || context == nullptr) {
    fail(ErrorKind::no_context,
         "this thread has no current CUDA context. Call cudaSetDevice first, or use "
         "Device::memory_info(), which needs none.");
  }
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  if (const CUresult result = cuda.memory_info(&free_bytes, &total_bytes); result != CUDA_SUCCESS) {
    fail(ErrorKind::driver,
         "cuMemGetInfo failed with CUDA error {}: the context is destroyed or has faulted. Use "
         "Device::memory_info(), which needs none.",
         static_cast<int>(result));
  }
  return {free_bytes, total_bytes};
}

std::string to_string(const CudaMemoryInfo& memory) {
  return fmt::format("{} / {} MiB used ({:.1f}%)", memory.used_mb(), memory.total_mb(),
                     memory.usage_percent());
}

std::ostream& operator<<(std::ostream& out, const CudaMemoryInfo& memory) {
  return out << to_string(memory);
}

}  // namespace warpsight
