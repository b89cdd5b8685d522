// synthetic_capture plain|graph KERNELS CAPTURE [STAMPS]
// Writes a capture of any length, to time the commands that read one: steps of 300 kernels of 40
// functions, with noisy times. STAMPS gets a stamp for each kernel.
#include <fmt/format.h>

#include <random>

#include "base/output_file.hpp"
#include "trace/capture_writer.hpp"

int main(int argc, char** argv) {
  using namespace warpsight;
  if (argc < 4 || !trace::create_capture_folder(argv[3])) return 2;
  constexpr std::uint64_t step = 300;
  const bool graph = std::string_view(argv[1]) == "graph";
  const std::uint64_t kernels = std::stoull(argv[2]);
  OutputFile stamps(argc > 4 ? argv[4] : "/dev/null", false);
  trace::Dictionary dictionary;
  const trace::Process process = trace::this_process();
  trace::CaptureWriter writer(argv[3], process, dictionary);
  const trace::NameId api = dictionary.intern(graph ? "cudaGraphLaunch" : "cudaLaunchKernel");
  const trace::PathId range = dictionary.intern({{}, dictionary.intern("step"), {}});
  std::vector<trace::NameId> names(40);
  for (trace::NameId& name : names)
    name = dictionary.intern(fmt::format("kernel_{}", &name - names.data()));

  std::mt19937 random(process.pid);
  std::int64_t time = process.origin;
  std::uint32_t correlation = 0;
  trace::Batch batch;
  for (std::uint64_t number = 0; number < kernels; ++number) {
    const auto duration = static_cast<std::int64_t>(2000 + random() % 4000);
    if (!graph || number % step == 0) {
      batch.launches.push_back({++correlation, process.pid, 0, 1, 7, {}, range, false, graph});
      batch.calls.push_back(
          {time - 5000, 3000, correlation, process.pid, 1, 7, api, 0, trace::CallRole::launch});
    }
    const std::uint64_t grid_id = 1 + (graph ? number % step : number);
    batch.kernels.push_back({{time, duration, correlation, 0, 1, 7, graph ? grid_id : 0},
                             names[number % step % names.size()],
                             0,
                             grid_id,
                             132,
                             1,
                             1,
                             256,
                             1,
                             1});
    if (argc > 4) {
      const std::int64_t gpu_time = time + 525'000 + (time - process.origin) / 60'000;
      stamps.write(
          fmt::format("warpsight-stamp grid_id={} time_ns={} tag={}\n", grid_id, gpu_time, number));
    }
    time += duration + static_cast<std::int64_t>(1000 + random() % 20'000);
    if (batch.kernels.size() < 5 * step) continue;
    writer.write(batch);
    batch.clear();
  }
  writer.write(batch);
  writer.finish(time);
  stamps.commit();
}
