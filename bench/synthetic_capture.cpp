// synthetic_capture plain|graph KERNELS CAPTURE [STAMPS]
// synthetic_capture ranks KERNELS CAPTURE RANKS
// Writes a capture of any length, to time the commands that read one: steps of 300 kernels of 40
// functions, with noisy times. STAMPS gets a stamp for each kernel. With RANKS, each has that many
// kernels, on hosts of eight GPUs whose clocks are hours apart, and rank 5 is the straggler.
#include <fmt/format.h>

#include <random>

#include "base/output_file.hpp"
#include "capture/capture_writer.hpp"
#include "model/job_notes.hpp"

namespace {

using namespace warpsight;

void write_process(const char* capture, std::uint64_t kernels, bool graph, OutputFile* stamps,
                   const JobPlace& place) {
  constexpr std::uint64_t step = 300;
  model::Dictionary dictionary;
  model::Process process = capture::this_process();
  const std::uint32_t rank = place.rank.value_or(0);
  if (place.rank) {
    process = {fmt::format("node{:03}", rank / 8), 1000 + rank % 8,
               std::int64_t{rank / 8 + 1} * 7'200'000'000'000};
  }
  capture::CaptureWriter writer(capture, process, dictionary);
  const model::NameId api = dictionary.intern(graph ? "cudaGraphLaunch" : "cudaLaunchKernel");
  const model::SiteId site = dictionary.intern(
      model::Site{dictionary.intern(model::PathNode{.name = dictionary.intern("step")})});
  const model::ThreadId thread{process.pid};
  constexpr model::DeviceNumber device{0};
  constexpr model::ContextId context{1};
  constexpr model::StreamId stream{7};
  std::vector<model::NameId> names(40);
  for (model::NameId& name : names)
    name = dictionary.intern(fmt::format("kernel_{}", &name - names.data()));

  std::mt19937 random(process.pid);
  std::int64_t time = process.origin;
  model::Correlation correlation{};
  model::Batch batch;
  batch.notes = model::job_notes(place, dictionary, time);
  if (place.rank) {
    batch.devices = {{device, rank % 8, dictionary.intern(fmt::format("GPU-{}", rank))}};
    names.back() = dictionary.intern("ncclDevKernel_AllReduce");
  }
  for (std::uint64_t number = 0; number < kernels; ++number) {
    const bool waits = place.rank && rank != 5 && number % step % names.size() == names.size() - 1;
    const auto duration = static_cast<std::int64_t>((waits ? 200'000 : 2000) + random() % 4000);
    if (!graph || number % step == 0) {
      correlation = model::Correlation{number_of(correlation) + 1};
      batch.launches.push_back(
          {correlation, thread, device, context, stream, {}, site, false, graph});
      batch.calls.push_back({time - 5000, 3000, correlation, thread, context, stream, api, 0,
                             model::CallRole::launch});
    }
    const std::uint64_t grid_id = 1 + (graph ? number % step : number);
    batch.kernels.push_back(
        {{time, duration, correlation, device, context, stream, model::NodeId{graph ? grid_id : 0}},
         names[number % step % names.size()],
         0,
         grid_id,
         132,
         1,
         1,
         256,
         1,
         1});
    if (stamps != nullptr) {
      const std::int64_t gpu_time = time + 525'000 + (time - process.origin) / 60'000;
      stamps->write(
          fmt::format("warpsight-stamp grid_id={} time_ns={} tag={}\n", grid_id, gpu_time, number));
    }
    time += duration + static_cast<std::int64_t>(1000 + random() % 20'000);
    if (batch.kernels.size() < 5 * step) continue;
    writer.write(batch);
    batch.clear();
  }
  writer.write(batch);
  writer.finish(time);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || !capture::create_capture_folder(argv[3])) return 2;
  const std::string_view shape = argv[1];
  const std::uint64_t kernels = std::stoull(argv[2]);
  if (shape == "ranks" && argc > 4) {
    const auto ranks = static_cast<std::uint32_t>(std::stoul(argv[4]));
    for (std::uint32_t rank = 0; rank < ranks; ++rank)
      write_process(argv[3], kernels, false, nullptr, {rank, ranks});
    return 0;
  }
  OutputFile stamps(argc > 4 ? argv[4] : "/dev/null", false);
  write_process(argv[3], kernels, shape == "graph", argc > 4 ? &stamps : nullptr, {});
  stamps.commit();
}
