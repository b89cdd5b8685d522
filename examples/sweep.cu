// Sweeps one kernel's parameter over several threads and streams, then over 1,000 graph replays,
// and prints a stamp for every launch. docs/which.md walks through it.
//
// sweep [STAMP_EVERY [PAUSE_MS]]: stamp only some replays, and pause after every 100th.
#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>
#include <warpsight/recorder.hpp>
#include <warpsight/stamp.cuh>

constexpr int thread_count = 4;
constexpr int launches_per_thread = 20'000;
constexpr int replays = 1000;
constexpr int nodes = 24;
constexpr unsigned long long replay_tags = 1'000'000'000;

__global__ void relax(warpsight::StampLog log, float* cells, int rounds, unsigned long long tag) {
  log.append(tag);
  for (int round = 0; round < rounds; ++round) cells[threadIdx.x] = cells[threadIdx.x] / 2 + 1;
}

// A graph's arguments are fixed, so its nodes count their own replays.
__global__ void relax_again(warpsight::StampLog log, int* counts, int node, int stamp_every) {
  const int replay = counts[node]++;
  if (replay % stamp_every == 0) log.append(replay_tags + replay * nodes + node);
}

void sweep(warpsight::StampLog log, float* cells, int thread) {
  for (int launch = 0; launch < launches_per_thread; ++launch) {
    const int tag = thread * launches_per_thread + launch;
    const warpsight::Range range("relax", {{"rounds", launch % 16}, {"tag", tag}});
    relax<<<1, 32, 0, cudaStreamPerThread>>>(log, cells + 32 * thread, launch % 16, tag);
  }
  cudaStreamSynchronize(cudaStreamPerThread);
}

void replay_graph(warpsight::StampLog log, int* counts, int stamp_every, int pause_ms) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < nodes; ++node) {
    const warpsight::Range range("node", {{"number", node}});
    relax_again<<<1, 1, 0, cudaStreamPerThread>>>(log, counts, node, stamp_every);
  }
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int replay = 0; replay < replays; ++replay) {
    if (replay % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    const warpsight::Range range("replay", {{"number", replay}});
    cudaGraphLaunch(executable, cudaStreamPerThread);
  }
}

int main(int argc, char** argv) {
  const warpsight::StampBuffer stamps(200'000);
  float* cells = nullptr;
  int* counts = nullptr;
  cudaMalloc(&cells, thread_count * 32 * sizeof *cells);
  cudaMalloc(&counts, nodes * sizeof *counts);
  cudaMemset(counts, 0, nodes * sizeof *counts);
  cudaDeviceSynchronize();
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < thread_count; ++thread)
      threads.emplace_back(sweep, stamps.log(), cells, thread);
  }
  replay_graph(stamps.log(), counts, argc > 1 ? std::atoi(argv[1]) : 1,
               argc > 2 ? std::atoi(argv[2]) : 0);
  stamps.print();
}
