// fake_launches KERNELS [THREADS]
// Launches on the fake GPU as fast as it can, so that `warpsight run` around it writes a capture of
// any length as the recorder really does: launches well ahead of their kernels, and those in no
// order. It is for timing the commands that read a capture, and says nothing about a GPU.
#include <string>
#include <thread>
#include <vector>

#include "../tests/fakes/program_api.hpp"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  std::vector<std::string> names(40);
  for (std::string& name : names) name = "kernel_" + std::to_string(&name - names.data());
  std::vector<std::jthread> threads(argc > 2 ? std::stoul(argv[2]) : 1);
  const std::uint64_t each = std::stoull(argv[1]) / threads.size();
  fake_set_device(0);
  for (std::uint64_t stream = 0; stream < threads.size(); ++stream) {
    threads[stream] = std::jthread([&names, each, stream] {
      for (std::uint64_t number = 1; number <= each; ++number) {
        fake_launch(names[number % names.size()].c_str(), 100 + number % 97, stream, 32);
        if (number % 300 == 0) fake_copy(1, 1 << 12, 1);
      }
      fake_synchronize();
    });
  }
}
