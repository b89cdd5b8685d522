// waste RULE wasteful|mended: a loop that one rule of the findings is about, and its twin.
#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>

using namespace std::chrono_literals;

__global__ void spin(unsigned long long nanoseconds) {
  const auto now = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto start = now(); now() - start < nanoseconds;) {
  }
}

namespace {

constexpr std::size_t size = 32 << 20;
bool wasteful = false;
cudaStream_t stream = nullptr;
char* device = nullptr;
char* pinned = nullptr;
char* pageable = nullptr;

void work(std::chrono::nanoseconds time, unsigned blocks = 512) {
  spin<<<blocks, 32, 0, stream>>>(time.count());
}

void host_work(std::chrono::nanoseconds time) {
  for (const auto end = std::chrono::steady_clock::now() + time;
       std::chrono::steady_clock::now() < end;) {
  }
}

void many_short_kernels() {
  for (int kernel = 0; kernel < 100; ++kernel) {
    work(2us);
    host_work(20us);
  }
}

void replay_short_kernels() {
  static cudaGraphExec_t replay = [] {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t made = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    many_short_kernels();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&made, graph, 0);
    return made;
  }();
  cudaGraphLaunch(replay, stream);
}

const std::map<std::string, std::function<void(int)>> steps{
    {"pageable_copies",
     [](int) {
       cudaMemcpyAsync(device, wasteful ? pageable : pinned, size, cudaMemcpyHostToDevice, stream);
       work(1ms);
     }},
    {"synchronous_copies",
     [](int) {
       wasteful ? cudaMemcpy(device, pinned, size, cudaMemcpyHostToDevice)
                : cudaMemcpyAsync(device, pinned, size, cudaMemcpyHostToDevice, stream);
       work(1ms);
     }},
    // A memset blocks the host only where it sets pinned or managed memory.
    {"synchronous_memsets",
     [](int) {
       wasteful ? cudaMemset(pinned, 0, size) : cudaMemsetAsync(pinned, 0, size, stream);
       work(1ms);
     }},
    {"blocking_synchronization",
     [](int) {
       work(2ms);
       if (wasteful) cudaStreamSynchronize(stream);
       host_work(1ms);
     }},
    {"allocation_in_loop",
     [](int) {
       void* buffer = nullptr;
       if (wasteful) cudaMalloc(&buffer, 8 * size);
       work(200us);
       if (wasteful) cudaFree(buffer);
     }},
    {"tiny_copies",
     [](int) {
       const std::size_t piece = wasteful ? 64 : 64 * 200;
       for (std::size_t at = 0; at < 64 * 200; at += piece)
         cudaMemcpyAsync(device + at, pinned + at, piece, cudaMemcpyHostToDevice, stream);
       work(500us);
     }},
    {"launch_bound", [](int) { wasteful ? many_short_kernels() : replay_short_kernels(); }},
    {"gpu_gaps",
     [](int step) {
       work(2ms);
       if (wasteful && step == 50) std::this_thread::sleep_for(1s);
     }},
    {"low_utilization",
     [](int) {
       host_work(5ms);
       work(wasteful ? 1ms : 6ms);
     }},
    {"small_grids", [](int) { work(1ms, wasteful ? 2 : 512); }}};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  wasteful = std::string(argv[2]) == "wasteful";
  cudaStreamCreate(&stream);
  cudaMalloc(&device, size);
  cudaMallocHost(&pinned, size);
  pageable = static_cast<char*>(std::calloc(size, 1));
  for (int step = 0; step < 100; ++step) steps.at(argv[1])(step);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
