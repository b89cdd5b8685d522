// racing_program RECORDER: does at once everything that can race in the recorder, for the
// sanitizers to watch. It runs itself under the recorder, and then checks the capture.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <thread>

#include "../fakes/program_api.hpp"
#include "capture/control.hpp"
#include "warpsight/recorder.hpp"

namespace {

using namespace warpsight;
using namespace std::chrono_literals;

constexpr int rounds = 25;
constexpr int threads_per_round = 6;

void work(std::uint64_t stream) {
  const Range range("work", {{"stream", stream}});
  const nvtxRangeId_t loose = nvtxRangeStartA("loose");
  fake_begin_capture();
  fake_launch("node", 100, stream, 32);
  fake_free("async", fake_allocate("async", 64));
  fake_launch_graph(fake_end_capture(), stream);
  for (int kernel = 0; kernel < 50; ++kernel) fake_launch("plain", 100, stream, 32);
  fake_launch("too wide", 100, stream, 4096);
  fake_copy(1, 64, 1);
  fake_free("plain", fake_allocate("plain", 64));
  fake_synchronize_stream(stream);
  nvtxRangeEnd(loose);
}

void race(const char* capture) {
  // NVTX starts itself without locks, once in each shared object.
  nvtxMarkA("start");
  const Range whole("race");
  for (int round = 0; round < rounds; ++round) {
    std::vector<std::jthread> threads;
    threads.reserve(threads_per_round);
    for (int thread = 0; thread < threads_per_round; ++thread) threads.emplace_back(work, thread);
    const Recorder inner;
    fake_profile(round % 3);
    capture::send_request(capture, static_cast<capture::Request>(round % 3));
    std::this_thread::sleep_for(30ms);
    std::ignore = inner.snapshot();
  }
  fake_profile(1);
  // These are still launching when the process exits.
  for (int thread = 0; thread < 2; ++thread) {
    std::thread([] {
      while (fake_launch("endless", 100, 9, 32) == 0) std::this_thread::sleep_for(10us);
    }).detach();
  }
  std::this_thread::sleep_for(20ms);
}

}  // namespace

int main(int argc, char** argv) {
  if (const char* capture = std::getenv("WARPSIGHT_CAPTURE")) {
    race(capture);
    return 0;
  }
  if (argc != 2) return 2;
  const auto capture =
      std::filesystem::temp_directory_path() / ("racing-" + std::to_string(getpid()));
  std::filesystem::create_directory(capture);
  setenv("WARPSIGHT_CAPTURE", capture.c_str(), 1);
  setenv("WARPSIGHT_KEEP_NS", "200000000", 1);
  setenv("CUDA_INJECTION64_PATH", argv[1], 1);
  setenv("NVTX_INJECTION64_PATH", argv[1], 1);
  // The fakes never free their graphs, nor the recorder its engine.
  setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
  const int status =
      std::system(argv[0]);  // NOLINT(bugprone-command-processor): it is this program.
  const auto errors = Trace::open(capture).metrics().at(0).error_count;
  std::filesystem::remove_all(capture);
  std::cout << "status " << status << ", " << errors.value() << " errors\n";
  return status == 0 && errors == rounds * threads_per_round ? 0 : 1;
}
