// Prints, as JSON, what the public API says before and after a 1 GiB allocation.
#include <iostream>
#include <warpsight/device.hpp>
#include <warpsight/memory.hpp>

using namespace warpsight;

bool refuses_without_context() try {
  CudaMemoryInfo::query();
  return false;
} catch (const Error& error) {
  return error.kind() == ErrorKind::no_context;
}

int main() {
  const bool refused_at_first = refuses_without_context();
  const Device gpu(CudaOrdinal(0));
  const bool refused = refused_at_first && refuses_without_context();
  cudaSetDevice(0);
  const CudaMemoryInfo before = CudaMemoryInfo::query();
  void* memory = nullptr;
  cudaMalloc(&memory, 1 << 30);
  const CudaMemoryInfo after = CudaMemoryInfo::query();
  const MemoryInfo nvml = gpu.memory_info().value();
  std::cout << "{\"refused\": " << refused
            << ", \"growth_mb\": " << after.used_mb() - before.used_mb()
            << ", \"total\": " << after.total << ", \"nvml_total\": " << nvml.total
            << ", \"reserved\": " << nvml.reserved.value() << "}\n";
}
