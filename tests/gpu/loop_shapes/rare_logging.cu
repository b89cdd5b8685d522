// Steps that wait for the GPU only in every tenth, to log a value.
#include "clock.cuh"

constexpr int kSteps = 100;
constexpr int kLogEvery = 10;

int main() {
  float* velocity = zeros();
  float* position = zeros();
  Clock clock;
  for (int step = 1; step <= kSteps; ++step) {
    relax<<<1, kValues>>>(velocity, 400'000);
    relax<<<1, kValues>>>(position, 100'000);
    if (step % kLogEvery == 0) {
      float first = 0;
      cudaMemcpy(&first, position, sizeof first, cudaMemcpyDeviceToHost);
      std::fprintf(stderr, "step %d: %g\n", step, first);
      clock.tick(kLogEvery);
    }
  }
  clock.print({kSteps});
  return cudaGetLastError();
}
