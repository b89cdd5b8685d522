#include "launch/monitor.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "model/job_notes.hpp"

namespace warpsight::launch {
namespace {

// NVML refreshes utilisation at most six times a second.
constexpr std::chrono::milliseconds sampling_period{200};

model::Process launcher_process() {
  model::Process process = capture::this_process();
  process.launcher = true;
  return process;
}

model::Throttle throttle_of(ClockLimit limit) {
  switch (limit) {
    case ClockLimit::application_setting:
      return model::Throttle::setting;
    case ClockLimit::power_cap:
      return model::Throttle::power_cap;
    case ClockLimit::software_thermal:
    case ClockLimit::hardware_thermal:
      return model::Throttle::heat;
    case ClockLimit::hardware_slowdown:
    case ClockLimit::power_brake:
      return model::Throttle::hardware;
    default:
      return model::Throttle::none;
  }
}

void add_throttle(const Device& gpu, model::Sample& sample) {
  for (const ClockLimit limit : gpu.clock_limits().value_or(std::vector<ClockLimit>{}))
    sample.throttle = std::max(sample.throttle, throttle_of(limit));
  if (sample.throttle == model::Throttle::none) return;
  if (const Clocks clocks = gpu.clocks(); clocks.sm_mhz && clocks.max_sm_mhz) {
    sample.sm_mhz = *clocks.sm_mhz;
    sample.max_sm_mhz = *clocks.max_sm_mhz;
  }
}

}  // namespace

model::Sample sample_of(const Device& gpu) {
  model::Sample sample{now_ns(), gpu.index().value};
  if (const auto use = gpu.utilization()) sample.utilization = use->gpu;
  if (const auto memory = gpu.memory_info())
    sample.memory_used = static_cast<std::int64_t>(memory->used);
  if (const auto watts = gpu.power_watts()) sample.milliwatts = std::llround(*watts * 1000);
  add_throttle(gpu, sample);
  return sample;
}

Monitor::Monitor(const std::filesystem::path& capture, std::string_view program,
                 const JobPlace& place, std::optional<std::chrono::nanoseconds> keep)
    : writer_(capture, launcher_process(), dictionary_, keep) {
  batch_.notes = model::job_notes(place, dictionary_, now_ns());
  note(model::NoteKind::program, 0, program);
}

void Monitor::note(model::NoteKind kind, std::int64_t value, std::string_view text) {
  batch_.notes.push_back({now_ns(), kind, value, dictionary_.intern(text)});
}

void Monitor::find_gpus() {
  try {
    gpus_ = Device::get_all_devices();
    for (const Device& gpu : gpus_) {
      const unsigned index = gpu.index().value;
      batch_.devices.push_back({index, index, dictionary_.intern(gpu.prefixed_uuid())});
    }
  } catch (const Error& error) {
    const bool said_before = std::any_of(batch_.notes.begin(), batch_.notes.end(), [](auto& note) {
      return note.kind == model::NoteKind::not_recorded;
    });
    if (!said_before) {
      note(model::NoteKind::remark, 0,
           fmt::format("GPU indices, utilisation and power are unknown, because of NVML: {}",
                       error.what()));
    }
  }
}

void Monitor::sample() {
  for (auto gpu = gpus_.begin(); gpu != gpus_.end();) {
    try {
      batch_.samples.push_back(sample_of(*gpu));
      ++gpu;
    } catch (const Error& lost) {
      note(model::NoteKind::remark, 0, lost.what());
      gpu = gpus_.erase(gpu);
    }
  }
  writer_.write(batch_);
  batch_.clear();
}

void Monitor::start_sampling(std::function<void()> each_sample) {
  sampler_ = start_quiet_thread("sampler", [this, each_sample = std::move(each_sample)] {
    find_gpus();
    std::unique_lock lock(mutex_);
    do {
      sample();
      each_sample();
    } while (!stop_requested_.wait_for(lock, sampling_period, [this] { return stopping_; }));
  });
}

void Monitor::stop_sampling() {
  if (!sampler_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_requested_.notify_all();
  sampler_.join();
}

void Monitor::finish(const Ending& ending) {
  stop_sampling();
  note(ending.signal ? model::NoteKind::signalled : model::NoteKind::exited,
       ending.signal.value_or(ending.status), {});
  sample();
  writer_.finish(now_ns());
}

}  // namespace warpsight::launch
