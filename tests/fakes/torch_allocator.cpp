// Makes the two calls by which libc10_cuda.so tells PyTorch's profiler of its tensors, and the two
// of its cudaMallocAsync backend.
#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming)
namespace c10 {
struct Device {
  std::int8_t type = 1;
  std::int8_t index = 0;
};
void reportMemoryUsageToProfiler(void*, std::int64_t, std::size_t, std::size_t, Device);
void reportOutOfMemoryToProfiler(std::int64_t, std::size_t, std::size_t, Device);
#ifdef AS_C10
void reportMemoryUsageToProfiler(void*, std::int64_t, std::size_t, std::size_t, Device) {}
void reportOutOfMemoryToProfiler(std::int64_t, std::size_t, std::size_t, Device) {}
#endif
}  // namespace c10

extern "C" int cudaMallocAsync(void**, std::size_t, void*);
extern "C" int cudaFreeAsync(void*, void*);
// NOLINTEND(readability-identifier-naming)

#ifndef AS_C10
/// With no address, it is a refusal.
extern "C" void fake_report_tensor(void* address, std::int64_t bytes, std::size_t allocated,
                                   std::size_t reserved, std::int64_t device) {
  const c10::Device gpu{.index = static_cast<std::int8_t>(device)};
  if (address == nullptr) return c10::reportOutOfMemoryToProfiler(bytes, allocated, reserved, gpu);
  c10::reportMemoryUsageToProfiler(address, bytes, allocated, reserved, gpu);
}

extern "C" void* fake_pool_tensor(std::size_t bytes) {
  void* address = nullptr;
  cudaMallocAsync(&address, bytes, nullptr);
  return address;
}

extern "C" void fake_free_pool_tensor(void* address) { cudaFreeAsync(address, nullptr); }
#endif
