#include "warpsight/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "api/fork_safe_mutex.hpp"
#include "api/live_recording.hpp"
#include "api/recorder_source.hpp"
#include "base/fail.hpp"
#include "base/host.hpp"
#include "driver/cuda.hpp"
#include "launch/recorder_library.hpp"
#include "model/settings.hpp"
#include "model/tap.hpp"
#include "views/gaps.hpp"
#include "views/which.hpp"
#include "which/which.hpp"

namespace warpsight {

struct TapLibrary {
  const WarpsightTapV1* tap;
  bool sees_all_ranges;
};

namespace {

// The one that `warpsight run` injected, if it did, so that a process never has two.
const TapLibrary& tap_library() {
  static const TapLibrary loaded = [] {
    launch::refuse_other_profiler(true);
    const auto injected = environment_value(model::cuda_injection_variable);
    const driver::SharedLibrary library(injected ? *injected : launch::recorder_library().string());
    if (!library) fail(ErrorKind::unavailable, "cannot load the recorder: {}.", library.problem());
    decltype(&warpsight_tap_v1) entry = library.required("warpsight_tap_v1");
    const auto nvtx = environment_value(model::nvtx_injection_variable);
    std::error_code ignored;
    const bool ours = nvtx && std::filesystem::equivalent(*nvtx, library.name(), ignored);
    setenv(model::nvtx_injection_variable, library.name().c_str(), 0);
    return TapLibrary{entry(), ours};
  }();
  return loaded;
}

bool cuda_has_started() {
  int count = 0;
  return driver::Cuda::get().device_count(&count) != CUDA_ERROR_NOT_INITIALIZED;
}

TraceDevice difference(TraceDevice after, const TraceDevice& before) {
  DeviceMetrics& now = after.metrics;
  const DeviceMetrics& then = before.metrics;
  now.kernel_executions -= then.kernel_executions;
  now.total_kernel_time -= then.total_kernel_time;
  now.memory_transfers_to_device -= then.memory_transfers_to_device;
  now.memory_transfers_from_device -= then.memory_transfers_from_device;
  now.bytes_to_device -= then.bytes_to_device;
  now.bytes_from_device -= then.bytes_from_device;
  if (now.error_count) *now.error_count -= then.error_count.value_or(0);
  after.busy_time -= before.busy_time;
  after.untimed_kernels -= before.untimed_kernels;
  const auto timed = static_cast<std::int64_t>(now.kernel_executions - after.untimed_kernels);
  now.avg_kernel_time = timed > 0 ? std::optional(now.total_kernel_time / timed) : std::nullopt;
  now.peak_memory_usage = after.peak_memory_growth = std::nullopt;
  after.mean_utilization = std::nullopt;
  return after;
}

}  // namespace

Snapshot operator-(const Snapshot& after, const Snapshot& before) {
  if (after.completeness.recorded < before.completeness.recorded) {
    fail(ErrorKind::bad_input,
         "the snapshots are the wrong way round. Subtract the earlier from the later.");
  }
  Snapshot between{{}, after.completeness};
  between.completeness.recorded -= before.completeness.recorded;
  between.completeness.untimed -= before.completeness.untimed;
  between.completeness.dropped -= before.completeness.dropped;
  for (const TraceDevice& device : after.devices) {
    const auto earlier =
        std::find_if(before.devices.begin(), before.devices.end(),
                     [&](const TraceDevice& other) { return other.uuid == device.uuid; });
    between.devices.push_back(
        difference(device, earlier != before.devices.end() ? *earlier : TraceDevice{}));
  }
  return between;
}

class Recorder::State {
 public:
  State() {
    if (!library_.sees_all_ranges) recording_->note(model::GapKind::nvtx_used_earlier);
    int kind = 0;
    std::array<char, 8192> message{};
    tap_ = library_.tap->attach(receive, this, &kind, message.data(), message.size());
    if (tap_ == nullptr) throw Error(static_cast<ErrorKind>(kind), message.data());
  }
  State(const State&) = delete;
  ~State() {
    stop();
    if (recording_mutex_.torn()) std::ignore = recording_.release();
  }

  void stop() {
    if (getpid() != owner_) return;  // In a forked child, the locks may be held for ever.
    const std::scoped_lock lock(tap_mutex_);
    if (tap_ == nullptr) return;
    library_.tap->detach(std::exchange(tap_, nullptr));
    const std::scoped_lock events(recording_mutex_);
    recording_->sample();
  }

  [[nodiscard]] pid_t owner() const { return owner_; }

  // Brings the recording up to date, and lends it to `reader`.
  template <class Reader>
  auto read(const Reader& reader) {
    if (getpid() != owner_) return read_as_at_fork(reader);
    const std::scoped_lock lock(tap_mutex_);
    if (tap_ != nullptr) library_.tap->flush(tap_);
    const std::scoped_lock events(recording_mutex_);
    if (tap_ != nullptr) recording_->sample();
    return reader(*recording_);
  }

 private:
  template <class Reader>
  auto read_as_at_fork(const Reader& reader) {
    if (recording_mutex_.torn()) {
      fail(ErrorKind::unavailable,
           "another thread was using this recording when the process forked. Read it in the "
           "parent.");
    }
    const std::scoped_lock events(recording_mutex_);
    return reader(*recording_);
  }

  static void receive(void* context, const char* payload, std::size_t size) noexcept {
    auto& self = *static_cast<State*>(context);
    const std::scoped_lock events(self.recording_mutex_);
    try {
      self.recording_->receive({payload, size});
    } catch (const std::exception&) {
      self.recording_->lose_events();
    }
  }

  pid_t owner_ = getpid();
  std::unique_ptr<api::LiveRecording> recording_ =
      std::make_unique<api::LiveRecording>(cuda_has_started());
  TapLibrary library_ = tap_library();
  std::mutex tap_mutex_;
  api::ForkSafeMutex recording_mutex_;
  void* tap_ = nullptr;
};

Recorder::Recorder() : state_(std::make_unique<State>()) {}
Recorder::Recorder(Recorder&&) noexcept = default;
Recorder& Recorder::operator=(Recorder&&) noexcept = default;
Recorder::~Recorder() = default;

void Recorder::stop() { state_->stop(); }

Snapshot Recorder::snapshot() const {
  return state_->read([](api::LiveRecording& recording) {
    const report::Report report = recording.report(report::Depth::figures);
    return Snapshot{{report.devices.begin(), report.devices.end()},
                    views::completeness_of(report.coverage)};
  });
}

std::vector<DeviceMetrics> Recorder::metrics() const {
  return report::metrics_of(snapshot().devices);
}

Matches Recorder::which(std::span<const Stamp> stamps) const {
  return state_->read([&](api::LiveRecording& recording) {
    const WhichOptions own{.pid = static_cast<std::uint32_t>(state_->owner())};
    return views::matches_of(which::answer(recording, which::as_lines(stamps), own));
  });
}

void RecorderSource::read(model::ReadContext& context, model::Sink& sink) const {
  recorder_->state_->read([&](api::LiveRecording& recording) { recording.read(context, sink); });
}

report::Report RecorderSource::report(report::Depth depth) const {
  report::Report totals = recorder_->state_->read(
      [&](api::LiveRecording& recording) { return recording.report(depth); });
  // A process that ran NCCL's kernels has a row among the ranks, which only its end makes.
  const bool communicates =
      std::any_of(totals.kernels.begin(), totals.kernels.end(),
                  [](const auto& kernel) { return kernel.name.find("nccl") != std::string::npos; });
  if (communicates && depth == report::Depth::everything) return report::analyse(*this, depth);
  return totals;
}

void Recorder::save(const std::filesystem::path& folder) const {
  state_->read([&](api::LiveRecording& recording) { recording.save(folder); });
}

}  // namespace warpsight
