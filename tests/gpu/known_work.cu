// known_work SCENARIO: CUDA work whose every figure is known, for the tests beside this file.
#include <cuda.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

constexpr size_t mib = 1 << 20;

#define CHECK(call) check(static_cast<int>(call), #call)
#define DRIVER(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

void check(int result, const char* call) {
  if (result == 0) return;
  std::fprintf(stderr, "%s failed with %d\n", call, result);
  std::exit(99);
}

__global__ void plain(int*) {}
__global__ void in_graph() {}
__global__ void on_own_stream() {}

__global__ void one_millisecond() {
  const auto now = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto start = now(); now() - start < 1'000'000;) {
  }
}

template <class Body>
cudaGraphExec_t capture(cudaStream_t stream, const Body& body) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  body();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  return executable;
}

void everything() {
  cudaSetDevice(99);  // Fails, as the process's very first call.
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  char* first = nullptr;
  char* spike = nullptr;
  CHECK(cudaMalloc(&first, 64 * mib));
  CHECK(cudaMalloc(&spike, 256 * mib));
  CHECK(cudaFree(spike));

  std::vector<char> host(4 * mib);
  for (int copy = 0; copy < 3; ++copy) {
    CHECK(cudaMemcpy(first, host.data(), 4 * mib, cudaMemcpyHostToDevice));
  }
  for (int copy = 0; copy < 2; ++copy) {
    CHECK(cudaMemcpyAsync(host.data(), first, mib, cudaMemcpyDeviceToHost, stream));
  }
  CHECK(cudaMemcpy(first, first + 8 * mib, 8 * mib, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemset(first, 0, 2 * mib));

  nvtxRangePushA("plain");
  for (int launch = 0; launch < 100; ++launch) plain<<<dim3(4, 2), 64>>>(nullptr);
  nvtxRangePop();
  for (int launch = 0; launch < 7; ++launch) on_own_stream<<<1, 1, 0, cudaStreamPerThread>>>();
  nvtxRangePushA("captured");
  const cudaGraphExec_t graph = capture(stream, [&] {
    for (int node = 0; node < 3; ++node) in_graph<<<1, 1, 0, stream>>>();
  });
  nvtxRangePop();
  nvtxRangePushA("replayed");
  for (int replay = 0; replay < 5; ++replay) CHECK(cudaGraphLaunch(graph, stream));
  nvtxRangePop();
  CHECK(cudaDeviceSynchronize());
  for (int launch = 0; launch < 10; ++launch) one_millisecond<<<1, 1, 0, stream>>>();
  if (cudaStreamQuery(stream) != cudaErrorNotReady) std::exit(98);

  cudaMalloc(&spike, size_t{1} << 50);
  cudaMalloc(&spike, size_t{1} << 50);
  plain<<<1, 4096>>>(nullptr);
  cudaGetLastError();
  CHECK(cudaDeviceSynchronize());
}

void map_physical(size_t bytes) {
  CUmemAllocationProp where{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                            .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  CHECK(DRIVER(cuMemCreate)(&handle, bytes, &where, 0));
  CHECK(DRIVER(cuMemAddressReserve)(&address, bytes, 0, 0, 0));
  CHECK(DRIVER(cuMemMap)(address, bytes, 0, handle, 0));
  CHECK(DRIVER(cuMemRelease)(handle));  // The mapping keeps it alive.
}

// Each allocator takes its own power of two, so the peak's bits say which were counted.
void allocators() {
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 100 * mib));
  CHECK(cudaDeviceReset());

  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaMalloc(&memory, 2 * mib));
  CHECK(cudaMallocAsync(&memory, 100 * mib, stream));
  CHECK(cudaFreeAsync(memory, stream));
  CHECK(cudaMallocAsync(&memory, 4 * mib, stream));
  size_t pitch = 0;
  CHECK(cudaMallocPitch(&memory, &pitch, 1000, 8192));
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  CHECK(cudaMallocArray(&array, &format, 2048, 2048));
  map_physical(32 * mib);
  CHECK(cudaMallocManaged(&memory, 3 * mib));
  CHECK(cudaMallocHost(&memory, 5 * mib));
  CHECK(cudaHostRegister(std::aligned_alloc(4096, 6 * mib), 6 * mib, 0));

  const cudaGraphExec_t graph = capture(stream, [&] {
    CHECK(cudaMallocAsync(&memory, 64 * mib, stream));
    CHECK(cudaFreeAsync(memory, stream));
  });
  CHECK(cudaMalloc(&memory, 128 * mib));
  for (int replay = 0; replay < 2; ++replay) CHECK(cudaGraphLaunch(graph, stream));
  CHECK(cudaDeviceSynchronize());
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"everything", everything},
                                                    {"allocators", allocators}};
  if (argc != 2) return 2;
  scenarios.at(argv[1])();
}
