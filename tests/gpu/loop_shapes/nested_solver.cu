// Time steps, each with a solver that reads its residual for a varying number of rounds.
#include "clock.cuh"

constexpr int kSteps = 45;

static void solve(float* pressure, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    relax<<<1, kValues>>>(pressure, 100'000);
    float residual = 0;
    cudaMemcpy(&residual, pressure, sizeof residual, cudaMemcpyDeviceToHost);
  }
}

int main() {
  float* velocity = zeros();
  float* pressure = zeros();
  int solver_rounds = 0;
  Clock clock;
  for (int step = 0; step < kSteps; ++step) {
    relax<<<1, kValues>>>(velocity, 200'000);
    const int rounds = 6 + step % 5;
    solve(pressure, rounds);
    solver_rounds += rounds;
    relax<<<1, kValues>>>(velocity, 100'000);
    cudaDeviceSynchronize();
    clock.tick();
  }
  clock.print({kSteps, solver_rounds});
  return cudaGetLastError();
}
