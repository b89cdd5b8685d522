// What the CUDA programs share: a kernel of steady length, and the counterpart of clock.py.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

constexpr int kValues = 256;

// Its time depends only on `rounds`. A million take a few milliseconds.
static __global__ void relax(float* values, int rounds) {
  float value = values[threadIdx.x];
  for (int round = 0; round < rounds; ++round) value = value * 0.999F + 1;
  values[threadIdx.x] = value;
}

inline float* zeros() {
  float* values = nullptr;
  cudaMalloc(&values, kValues * sizeof(float));
  cudaMemset(values, 0, kValues * sizeof(float));
  return values;
}

class Clock {
 public:
  // Ends a step, or several that share the time. The GPU must have finished them.
  void tick(int steps = 1) {
    const auto now = std::chrono::steady_clock::now();
    times_.insert(times_.end(), steps, std::chrono::nanoseconds(now - last_).count() / steps);
    last_ = now;
  }

  // `loops` has the rounds of each loop.
  void print(const std::vector<int>& loops) {
    std::sort(times_.begin(), times_.end());
    std::string rounds;
    for (const int count : loops) rounds += (rounds.empty() ? "" : ", ") + std::to_string(count);
    std::printf(R"({"main": "step", "kinds": [{"name": "step", "count": %zu, "median_ns": %ld}], )",
                times_.size(), times_[times_.size() / 2]);
    std::printf("\"loops\": [%s], \"waiting_ns\": 0}\n", rounds.c_str());
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::vector<long> times_;
};
