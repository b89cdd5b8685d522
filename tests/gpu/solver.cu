// solver MODE STEPS: the faults of CUDA C++ programs, and their mended twins.
// It prints the nanoseconds that each of a step's parts took on average, by its own clock.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

constexpr int count = 8 << 20;  // 32 MiB of floats.
constexpr int blocks = count / 256;
std::map<std::string, double> times;

template <class Part>
void timed(const char* name, const Part& part) {
  const auto start = std::chrono::steady_clock::now();
  part();
  times[name] +=
      std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

__global__ void relax(float* values, int rounds) {  // <relax>
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int round = 0; round < rounds; ++round) value = value * 0.999F + 1;
}

__device__ __forceinline__ void mix_many(float* values) {
  constexpr int width = 96;
  float* own = values + blockIdx.x * blockDim.x + threadIdx.x;
  float state[width];
#pragma unroll
  for (int at = 0; at < width; ++at) state[at] = own[0] + static_cast<float>(at);
#pragma unroll 1
  for (int round = 0; round < 16; ++round) {
#pragma unroll
    for (int at = 0; at < width; ++at) state[at] = state[at] * 0.5F + state[(at + 7) % width];
  }
  float sum = 0;
#pragma unroll
  for (const float value : state) sum += value;
  own[0] = sum * 1e-9F;
}
__global__ void __launch_bounds__(256, 8) mix_cramped(float* values) {  // <cramped>
  mix_many(values);
}
__global__ void __launch_bounds__(256, 1) mix_roomy(float* values) { mix_many(values); }

__global__ void look_up(float* values, int stride) {
  float* own = values + blockIdx.x * blockDim.x + threadIdx.x;
  float table[124];
  for (int at = 0; at < 124; ++at) table[at * stride % 124] = own[0] + static_cast<float>(at);
  own[0] = table[threadIdx.x % 124] * 1e-3F;
}

template <class Body>
__global__ void for_each_kernel(Body body) {
  body(blockIdx.x * blockDim.x + threadIdx.x);
}
template <class Body>
void for_each(const Body& body) {
  for_each_kernel<<<blocks, 256>>>(body);
}
void advect(float* values) {
  for_each([=] __device__(unsigned at) { values[at] += 1; });     // <advect>
  for_each([=] __device__(unsigned at) { values[at] *= 0.5F; });  // <halve>
}
void diffuse(float* values) {
  for_each([=] __device__(unsigned at) { values[at] = sqrtf(values[at]); });  // <diffuse>
}

[[gnu::noinline]] void estimate_error(double& error) {
  for (int at = 1; at < 100'000; ++at) error += std::sin(error + at) / at;  // <compute>
}

[[gnu::noinline]] void write_snapshot(int file, const std::vector<char>& bytes) {
  if (pwrite(file, bytes.data(), bytes.size(), 0) < 0) std::abort();  // <write>
}

[[gnu::noinline]] void perturb(float* values) {
  for (int at = 0; at < count; at += 1024) values[at] += 1;  // <touch>
}

int main(int, char** words) {
  const std::string mode = words[1];
  const int steps = std::atoi(words[2]);
  float* values = nullptr;
  if (mode.starts_with("managed")) {
    cudaMallocManaged(&values, count * sizeof(float));  // <managed>
  } else {
    cudaMalloc(&values, count * sizeof(float));
  }
  const int file = open(".", O_TMPFILE | O_WRONLY | O_DSYNC, 0600);
  const std::vector<char> snapshot(4 << 20, 'x');
  const bool is_touched = mode == "managed" || mode == "managed_prefetched";
  double error = 0;
  for (int step = 0; step < steps; ++step) {
    if (mode == "managed_prefetched")
      cudaMemPrefetchAsync(values, count * sizeof(float), {cudaMemLocationTypeDevice, 0}, 0);
    timed("kernels", [&] {
      if (mode == "spills") {
        mix_cramped<<<blocks, 256>>>(values);  // <spills>
      } else if (mode == "no_spills") {
        mix_roomy<<<blocks, 256>>>(values);
      } else if (mode == "stack_array") {
        look_up<<<blocks, 256>>>(values, 3);
      } else if (mode == "wrappers") {
        advect(values);
        diffuse(values);
      } else {
        relax<<<blocks, 256>>>(values, is_touched ? 1 : 2000);  // <launch>
      }
      cudaDeviceSynchronize();
    });
    if (mode == "host_work") {
      timed("compute", [&] { estimate_error(error); });
      timed("write", [&] { write_snapshot(file, snapshot); });
    }
    if (mode == "managed_prefetched")
      cudaMemPrefetchAsync(values, count * sizeof(float), {cudaMemLocationTypeHost, 0}, 0),
          cudaDeviceSynchronize();
    if (is_touched) timed("touch", [&] { perturb(values); });
  }
  for (const auto& [name, time] : times) std::printf("%s %.0f\n", name.c_str(), time / steps);
  return cudaGetLastError();
}
