// faults SCENARIO: the ways in which a job goes wrong, or is long.
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>

using namespace std::chrono_literals;

__global__ void work() {}
__global__ void unwanted() {}
__global__ void faulty(int* nowhere) { *nowhere = 1; }

// It stands for a hang, but ends by itself, so that it can never keep the GPU.
__global__ void stuck(unsigned long long nanoseconds) {
  const auto now = [] {
    unsigned long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const auto start = now(); now() - start < nanoseconds;) __nanosleep(1000);
}

void launch(int count) {
  for (int kernel = 0; kernel < count; ++kernel) work<<<1, 1>>>();
}

void finish(int count) {
  launch(count);
  cudaDeviceSynchronize();
}

void ready() {
  std::printf("%d\n", getpid());
  std::fflush(stdout);
}

// Prints how many kernels have finished, and when, until it is stopped or `last` is called.
void steady(const std::function<void()>& last = {}) {
  finish(100);
  ready();
  const auto start = std::chrono::steady_clock::now();
  for (long done = 200; std::chrono::steady_clock::now() - start < (last ? 600ms : 20s);
       done += 100) {
    finish(100);
    std::printf("%ld %ld\n", done, std::chrono::system_clock::now().time_since_epoch().count());
    std::fflush(stdout);
    std::this_thread::sleep_for(1ms);
  }
  if (last) last();
}

void illegal_address() {
  finish(50);
  nvtxRangePushA("step");
  launch(2);
  faulty<<<1, 1>>>(nullptr);
  launch(1);
  cudaDeviceSynchronize();
  finish(3);
}

void hang() {
  stuck<<<1, 1>>>(0);  // Loading a kernel would wait for the GPU.
  finish(50);
  launch(1);
  stuck<<<1, 1>>>(2'500'000'000);
  launch(2);
  ready();
  cudaDeviceSynchronize();
}

void out_of_memory() {
  void* memory = nullptr;
  nvtxRangePushA("model");
  cudaMalloc(&memory, 1 << 30);
  nvtxRangePop();
  cudaMalloc(&memory, size_t{1} << 40);
}

void full_disk() {
  for (const rlim_t limit : {RLIM_INFINITY, rlim_t{200}}) {
    const rlimit size{limit, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &size);
    finish(50'000);
    std::this_thread::sleep_for(250ms);
  }
}

void life_cycle() {
  finish(100);
  for (int child = 0; child < 10; ++child) {
    if (fork() == 0) std::exit(0);
    wait(nullptr);
  }
  for (int thread = 0; thread < 300; ++thread) std::jthread(launch, 1);
  launch(100);
  cudaDeviceReset();
  finish(100);
}

// Through the driver, because CUDA's static runtime crashes at this even with no tool.
void exit_while_launching() {
  finish(100);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto launch_kernel =
      reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(driver, "cuLaunchKernel"));
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(work));
  for (int thread = 0; thread < 4; ++thread) {
    std::thread([=] {
      cudaSetDevice(0);
      while (launch_kernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) ==
             CUDA_SUCCESS) {
      }
    }).detach();
  }
  std::this_thread::sleep_for(100ms);
}

void profiler_calls() {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t while_paused = nullptr;
  cudaGraphExec_t while_recording = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < 5; ++node) work<<<1, 1, 0, cudaStreamPerThread>>>();
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&while_paused, graph);
  const auto everything = [&](bool wanted) {
    for (cudaGraphExec_t made : {while_paused, while_recording}) {
      if (made != nullptr) cudaGraphLaunch(made, nullptr);
    }
    wanted ? work<<<1, 1>>>() : unwanted<<<1, 1>>>();
  };
  for (int round = 0; round < 2; ++round) {
    everything(false);
    cudaProfilerStart();
    if (round == 0) cudaGraphInstantiate(&while_recording, graph);
    everything(true);
    cudaProfilerStop();
  }
  everything(false);
  cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> scenarios{
      {"steady", [] { steady(); }},
      {"return", [] { steady([] {}); }},
      {"_exit", [] { steady([] { _exit(3); }); }},
      {"abort", [] { steady(std::abort); }},
      {"exec", [] { steady([] { execlp("true", "true", nullptr); }); }},
      {"illegal_address", illegal_address},
      {"hang", hang},
      {"out_of_memory", out_of_memory},
      {"full_disk", full_disk},
      {"life_cycle", life_cycle},
      {"exit_while_launching", exit_while_launching},
      {"profiler_calls", profiler_calls}};
  if (argc != 2) return 2;
  scenarios.at(argv[1])();
}
