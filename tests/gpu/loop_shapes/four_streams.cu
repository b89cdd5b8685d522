// Steps that each give work to four streams, and then wait for all of it.
#include "clock.cuh"

constexpr int kSteps = 60;
constexpr int kStreams = 4;

struct Part {
  cudaStream_t stream = nullptr;
  float* values = zeros();
};

int main() {
  std::vector<Part> parts(kStreams);
  for (Part& part : parts) cudaStreamCreate(&part.stream);
  Clock clock;
  for (int step = 0; step < kSteps; ++step) {
    for (const Part& part : parts) {
      cudaMemsetAsync(part.values, 0, kValues * sizeof(float), part.stream);
      relax<<<1, kValues, 0, part.stream>>>(part.values, 500'000);
    }
    cudaDeviceSynchronize();
    clock.tick();
  }
  clock.print({kSteps, kSteps * kStreams});
  return cudaGetLastError();
}
