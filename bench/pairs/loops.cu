// paired_loops PAIR: loops with one mistake each, and their mended twins.
#include <array>
#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "clock.cuh"

using namespace std::chrono_literals;

__device__ void spin(unsigned microseconds) {
  const auto now = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto start = now(); now() - start < 1000ULL * microseconds;) {
  }
}

__global__ void compute(unsigned microseconds) { spin(microseconds); }
__global__ void update(unsigned microseconds) { spin(microseconds); }
__global__ void monitor(unsigned microseconds) { spin(microseconds); }
__global__ void ncclDevKernel_AllReduce_Sum_f32_RING_LL(unsigned microseconds) {
  spin(microseconds);
}
__global__ void empty() {}

__global__ void scale(float* values, float factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

__global__ void iterate(float* values, unsigned count) {
  for (unsigned at = blockIdx.x * blockDim.x + threadIdx.x; at < count;
       at += gridDim.x * blockDim.x) {
    float value = values[at];
    for (int round = 0; round < 200; ++round) value = value * 0.999F + 0.001F;
    values[at] = value;
  }
}

__global__ void relax(const float* from, float* to, unsigned count) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at > 0 && at + 1 < count) to[at] = (from[at - 1] + from[at + 1] + 1) / 2;
}

__global__ void residual(const float* from, const float* to, float* sum) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  const float change = fabsf(to[at] - from[at]);
  if (change > 1) atomicAdd(sum, change);
}

namespace {

constexpr std::size_t size = 16 << 20;
constexpr unsigned blocks = 512;
cudaStream_t stream = nullptr;
cudaStream_t side = nullptr;
cudaEvent_t event = nullptr;
float* device = nullptr;
float* pinned = nullptr;

void host_work(std::chrono::nanoseconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time;
       std::chrono::steady_clock::now() < end;) {
  }
}

void order(cudaStream_t first, cudaStream_t then) {
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(then, event);
}

cudaGraphExec_t capture(void (*launch)()) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph, 0);
  return replay;
}

void solver() {
  constexpr unsigned count = size / sizeof(float);
  float* from = device;
  float* to = device + count;
  float* sum = device + 2 * count;
  for (Clock clock; clock.next();) {
    relax<<<count / 256, 256, 0, stream>>>(from, to, count);
    residual<<<count / 256, 256, 0, stream>>>(from, to, sum);
    if (clock.plain() || clock.step() % 10 == 9) {
      cudaMemcpyAsync(pinned, sum, sizeof(float), cudaMemcpyDeviceToHost, stream);
      cudaStreamSynchronize(stream);
    }
    std::swap(from, to);
  }
}

void pageable_copies() {
  const std::vector<float> pageable(size / sizeof(float), 1);
  for (Clock clock; clock.next();) {
    const float* source = clock.plain() ? pageable.data() : pinned;
    cudaMemcpyAsync(device, source, size, cudaMemcpyHostToDevice, stream);
    compute<<<blocks, 32, 0, stream>>>(800);
  }
}

void synchronous_copies() {
  for (Clock clock; clock.next();) {
    compute<<<blocks, 32, 0, stream>>>(1000);
    if (clock.plain())
      cudaMemcpy(device, pinned, size / 4, cudaMemcpyHostToDevice);
    else
      cudaMemcpyAsync(device, pinned, size / 4, cudaMemcpyHostToDevice, stream);
    host_work(600us);
  }
}

// A memset blocks the host only where it sets pinned or managed memory.
void synchronous_memsets() {
  for (Clock clock; clock.next();) {
    compute<<<blocks, 32, 0, stream>>>(1000);
    if (clock.plain())
      cudaMemset(pinned, 0, size / 4);
    else
      cudaMemsetAsync(pinned, 0, size / 4, stream);
    host_work(600us);
  }
}

void tiny_copies() {
  constexpr std::size_t count = 16 * 200;
  for (Clock clock; clock.next();) {
    const std::size_t piece = clock.plain() ? 16 : count;
    for (std::size_t at = 0; at < count; at += piece)
      cudaMemcpyAsync(device + at, pinned + at, 4 * piece, cudaMemcpyHostToDevice, stream);
    compute<<<blocks, 32, 0, stream>>>(500);
  }
}

void allocations() {
  for (Clock clock; clock.next();) {
    void* buffer = nullptr;
    if (clock.plain()) cudaMalloc(&buffer, 8 * size);
    compute<<<blocks, 32, 0, stream>>>(500);
    if (clock.plain()) cudaFree(buffer);
  }
}

void short_kernels() {
  for (int layer = 0; layer < 50; ++layer) {
    scale<<<blocks, 128, 0, stream>>>(device, 0.5F);
    scale<<<blocks, 128, 0, stream>>>(device, 2.0F);
  }
}

void launch_loop() {
  Clock clock;
  const cudaGraphExec_t replay = clock.has_twin() ? capture(short_kernels) : nullptr;
  while (clock.next()) {
    if (clock.plain())
      short_kernels();
    else
      cudaGraphLaunch(replay, stream);
    update<<<blocks, 32, 0, stream>>>(5);
  }
}

void small_grid() {
  for (Clock clock; clock.next();) {
    iterate<<<clock.plain() ? 8 : 1024, 1024, 0, stream>>>(device, 1 << 22);
    compute<<<blocks, 32, 0, stream>>>(500);
  }
}

void null_stream() {
  std::array<cudaStream_t, 4> streams{};
  for (cudaStream_t& each : streams) cudaStreamCreate(&each);
  for (Clock clock; clock.next();) {
    for (cudaStream_t each : streams) {
      compute<<<32, 256, 0, each>>>(400);
      update<<<1, 32, 0, clock.plain() ? nullptr : each>>>(5);
    }
    cudaDeviceSynchronize();
  }
}

// The kernels are hidden already, so only less traffic helps.
void long_collectives() {
  for (Clock clock; clock.next();) {
    for (int layer = 0; layer < 4; ++layer) {
      compute<<<blocks, 32, 0, stream>>>(200);
      order(stream, side);
      ncclDevKernel_AllReduce_Sum_f32_RING_LL<<<4, 256, 0, side>>>(clock.plain() ? 800 : 400);
    }
    order(side, stream);
    update<<<blocks, 32, 0, stream>>>(100);
  }
}

void collectives() {
  for (Clock clock; clock.next();) {
    for (int layer = 0; layer < 4; ++layer) {
      compute<<<blocks, 32, 0, stream>>>(300);
      order(stream, side);
      ncclDevKernel_AllReduce_Sum_f32_RING_LL<<<4, 256, 0, side>>>(200);
      if (clock.plain()) order(side, stream);
    }
    if (!clock.plain()) order(side, stream);
    update<<<blocks, 32, 0, stream>>>(100);
  }
}

void hidden_kernel() {
  for (Clock clock; clock.next();) {
    order(stream, side);
    if (clock.plain()) monitor<<<4, 32, 0, side>>>(1600);
    for (int layer = 0; layer < 4; ++layer) compute<<<blocks, 32, 0, stream>>>(450);
    order(side, stream);
    update<<<blocks, 32, 0, stream>>>(200);
  }
}

void hundred_empty_kernels() {
  for (int kernel = 0; kernel < 100; ++kernel) empty<<<1, 1, 0, stream>>>();
}

void empty_kernels() {
  for (Clock clock; clock.next();) {
    hundred_empty_kernels();
    cudaStreamSynchronize(stream);
  }
}

void graph_replays() {
  const cudaGraphExec_t replay = capture(hundred_empty_kernels);
  for (Clock clock; clock.next();) {
    cudaGraphLaunch(replay, stream);
    cudaStreamSynchronize(stream);
  }
}

const std::map<std::string, void (*)()> pairs{{"solver", solver},
                                              {"pageable_copies", pageable_copies},
                                              {"synchronous_copies", synchronous_copies},
                                              {"synchronous_memsets", synchronous_memsets},
                                              {"tiny_copies", tiny_copies},
                                              {"allocations", allocations},
                                              {"launch_loop", launch_loop},
                                              {"small_grid", small_grid},
                                              {"null_stream", null_stream},
                                              {"collectives", collectives},
                                              {"long_collectives", long_collectives},
                                              {"hidden_kernel", hidden_kernel},
                                              {"empty_kernels", empty_kernels},
                                              {"graph_replays", graph_replays}};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !pairs.contains(argv[1])) return 2;
  cudaStreamCreate(&stream);
  cudaStreamCreate(&side);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaMalloc(&device, 3 * size);
  cudaMemset(device, 0, 3 * size);
  cudaMallocHost(&pinned, size);
  scale<<<1, 32, 0, stream>>>(device, 1);  // Loads the module before the turn.
  pairs.at(argv[1])();
}
