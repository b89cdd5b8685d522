// racing_start MICROSECONDS: makes a Recorder, and that much later another thread starts CUDA.
#include <chrono>
#include <string>
#include <thread>
#include <warpsight/recorder.hpp>

__global__ void early() {}

int main(int, char** argv) {
  const std::jthread launcher([delay = std::chrono::microseconds(std::stoi(argv[1]))] {
    std::this_thread::sleep_for(delay);
    void* memory = nullptr;
    cudaMalloc(&memory, 8 << 20);
    for (int kernel = 0; kernel < 20; ++kernel) early<<<1, 1>>>();
    cudaDeviceSynchronize();
  });
  const warpsight::Recorder recorder;
}
