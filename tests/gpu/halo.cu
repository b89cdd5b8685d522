// halo MICROSECONDS: ranks that meet after each kernel, of which rank 1 first sleeps for so long.
// Each prints its rank and the nanoseconds that it slept in a step.
#include <mpi.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

__global__ void relax(float* values) {
  float& value = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int round = 0; round < 20'000; ++round) value = value * 0.999F + 1;
}

int main(int count, char** words) {
  constexpr int steps = 400;
  MPI_Init(&count, &words);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  float* values = nullptr;
  cudaMalloc(&values, 4096 * 256 * sizeof(float));
  double slept = 0;
  for (int step = 0; step < steps; ++step) {
    relax<<<4096, 256>>>(values);
    cudaDeviceSynchronize();
    slept -= MPI_Wtime();
    if (rank == 1 && std::atoi(words[1]) > 0) usleep(std::atoi(words[1]));  // <sleep>
    slept += MPI_Wtime();
    int sum = 0;
    MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // <all_reduce>
  }
  std::printf("%d %.0f\n", rank, slept * 1e9 / steps);
  return MPI_Finalize();
}
