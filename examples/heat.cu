// The demo's program: heat spreading over a plate. It knows nothing of Warpsight.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int side = 2048;
constexpr size_t plate_bytes = sizeof(float) * side * side;

__global__ void diffuse(const float* before, float* after) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int at = y * side + x;
  const bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  after[at] = edge ? before[at]
                   : (before[at - 1] + before[at + 1] + before[at - side] + before[at + side]) / 4;
}

__global__ void total_heat(const float* plate, float* total) {
  float sum = 0;
  for (int y = 0; y < side; ++y) sum += plate[y * side + blockIdx.x * blockDim.x + threadIdx.x];
  atomicAdd(total, sum);
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "heat: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

int main() {
  std::vector<float> plate(side * side);
  std::fill_n(plate.begin(), side, 100.0F);
  float* before = nullptr;
  float* after = nullptr;
  float* total = nullptr;
  check(cudaMalloc(&before, plate_bytes));
  check(cudaMalloc(&after, plate_bytes));
  check(cudaMalloc(&total, sizeof(float)));
  check(cudaMemcpy(before, plate.data(), plate_bytes, cudaMemcpyHostToDevice));

  float heat = 0;
  for (int round = 0; round < 10; ++round) {
    nvtxRangePushA("simulate");
    for (int step = 0; step < 200; ++step) {
      diffuse<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(before, after);
      std::swap(before, after);
    }
    nvtxRangePop();
    nvtxRangePushA("measure");
    check(cudaMemset(total, 0, sizeof(float)));
    total_heat<<<side / 256, 256>>>(before, total);
    check(cudaMemcpy(&heat, total, sizeof heat, cudaMemcpyDeviceToHost));
    nvtxRangePop();
  }
  check(cudaMemcpy(plate.data(), before, plate_bytes, cudaMemcpyDeviceToHost));
  std::printf("heat on the plate: %.0f\n", heat);
}
