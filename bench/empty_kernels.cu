// empty_kernels plain|arguments|threads|graph KERNELS [REQUESTS REPLIES]
// Launches one burst or, given two named pipes, one for each line of REQUESTS. Each burst's reply
// is its nanoseconds per kernel. A line may name the CPU that a single thread is to launch from.
#include <sched.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

constexpr int thread_count = 8;
constexpr int graph_nodes = 1000;

__global__ void empty() {}
__global__ void empty_with(float*, const float*, long, float) {}

void launch(cudaStream_t stream, long kernels) {
  for (long kernel = 0; kernel < kernels; ++kernel) empty<<<1, 1, 0, stream>>>();
}

void pin_to(int cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
  if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) std::exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 5) return 2;
  const std::string mode = argv[1];
  const long kernels = std::atol(argv[2]);
  std::vector<cudaStream_t> streams(thread_count);
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  cudaGraphExec_t replay = nullptr;
  if (mode == "graph") {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    launch(streams[0], graph_nodes);
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&replay, graph);
  }

  const auto burst = [&] {
    const auto start = std::chrono::steady_clock::now();
    if (mode == "graph") {
      for (long done = 0; done < kernels; done += graph_nodes) cudaGraphLaunch(replay, streams[0]);
    } else if (mode == "threads") {
      std::vector<std::jthread> threads;
      for (cudaStream_t stream : streams)
        threads.emplace_back(launch, stream, kernels / thread_count);
    } else if (mode == "arguments") {
      for (long kernel = 0; kernel < kernels; ++kernel)
        empty_with<<<1, 1, 0, streams[0]>>>(nullptr, nullptr, kernel, 0.5F);
    } else {
      launch(streams[0], kernels);
    }
    if (cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess) std::exit(1);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / kernels;
  };

  if (argc == 3) {
    std::cout << burst() << '\n';
    return 0;
  }
  std::ifstream requests(argv[3]);
  std::ofstream replies(argv[4]);
  for (std::string line; std::getline(requests, line);) {
    if (!line.empty() && mode != "threads") pin_to(std::stoi(line));
    replies << burst() << std::endl;
  }
}
