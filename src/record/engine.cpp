#include "record/engine.hpp"

#include "base/host.hpp"
#include "driver/cuda.hpp"

namespace warpsight::record {
namespace {

using namespace std::chrono_literals;

constexpr auto delivery_period = 100ms;
constexpr auto patience_at_exit = 5s;
constexpr std::size_t events_per_chunk = 32 << 10;

}  // namespace

Engine::Engine(const driver::Cupti& cupti, Journal& journal, std::shared_ptr<Output> output)
    : cupti_(&cupti),
      journal_(&journal),
      calls_(cupti, journal),
      buffers_(cupti, journal),
      decoder_(cupti, journal.dictionary()),
      output_(std::move(output)) {}

Engine& Engine::start(Journal& journal, bool all_calls, std::shared_ptr<Output> output) {
  const driver::Cupti& cupti = driver::Cupti::get();
  auto& engine = *new Engine(cupti, journal, std::move(output));
  journal.open();
  journal.note(trace::NoteKind::cupti_version, cupti.api_version(),
               std::filesystem::path(cupti.library.name()).filename().string());
  try {
    // Subscribing comes first: where that fails, the buffers are another tool's.
    engine.calls_.subscribe(all_calls);
    engine.buffers_.install();
    for (const CUpti_ActivityKind kind : activity_kinds) {
      cupti.check(cupti.enable(kind), "cuptiActivityEnable");
    }
    start_quiet_thread("warpsight", [&engine] { engine.work(); }).detach();
  } catch (const std::exception&) {
    engine.calls_.unsubscribe();
    journal.close();
    throw;
  }
  return engine;
}

void Engine::finish_at_exit() {
  calls_.mute();
  std::unique_lock lock(mutex_);
  finishing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, patience_at_exit, [this] { return finished_; });
}

void Engine::abandon() {
  calls_.mute();
  ActivityBuffers::abandon();
}

void Engine::work() {
  CallWatcher::ignore_this_thread();
  std::unique_lock lock(mutex_);
  while (!finished_) {
    const bool last = changed_.wait_for(lock, delivery_period, [this] { return finishing_; });
    lock.unlock();
    try {
      if (last) journal_->close();
      deliver(last);
      if (last) output_->finish();
    } catch (const std::exception&) {
      journal_->count_dropped();
    }
    lock.lock();
    finished_ = last;
  }
  changed_.notify_all();
}

void Engine::deliver(bool forced) {
  // The journal is taken second, so that no kernel is written before its launch.
  const std::vector<ActivityBuffers::Buffer> full = buffers_.collect(forced);
  batch_.clear();
  journal_->take(batch_);
  if (!devices_described_) describe_devices();
  for (const ActivityBuffers::Buffer buffer : full) {
    if (batch_.size() >= events_per_chunk) {
      output_->write(batch_);
      batch_.clear();
    }
    decoder_.decode(buffer, batch_);
    buffers_.recycle(buffer);
  }
  output_->write(batch_);
}

// Recording starts inside cuInit, and these calls fail until that has returned.
void Engine::describe_devices() {
  const driver::Cuda& cuda = driver::Cuda::get();
  int count = 0;
  if (cuda.device_count(&count) != CUDA_SUCCESS) return;
  devices_described_ = true;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    const auto uuid = cuda.uuid_of(ordinal);
    if (!uuid || cuda.device(&device, ordinal) != CUDA_SUCCESS) continue;
    std::array<char, 256> name{};
    int multiprocessors = -1;
    cuda.device_name(name.data(), name.size() - 1, device);
    cuda.device_attribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    batch_.devices.push_back({.device = static_cast<std::uint32_t>(ordinal),
                              .uuid = journal_->dictionary().intern(*uuid),
                              .name = journal_->dictionary().intern(name.data()),
                              .multiprocessors = static_cast<std::uint32_t>(multiprocessors)});
  }
}

}  // namespace warpsight::record
