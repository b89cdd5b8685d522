#include "record/core/attachment.hpp"

#include <cerrno>
#include <thread>
#include <utility>

#include "base/fork_guard.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "driver/cuda.hpp"
#include "model/settings.hpp"
#include "record/calls/core_dumps.hpp"
#include "record/core/capture_output.hpp"
#include "record/core/launch_barrier.hpp"
#include "record/core/profiler_watch.hpp"
#include "record/nvtx/nvtx_hooks.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using AttachmentState = model::AttachmentStatus::State;

bool has_started_cuda() {
  const ForkGuard drivers_locks;
  int count = 0;
  return driver::Cuda::get().device_count(&count) == CUDA_SUCCESS;
}

std::optional<std::int64_t> setting_of_attach(const char* name) {
  return parse_integer<std::int64_t>(environment_value(name).value_or(""));
}

/// Returns false if it is the window that has ended.
template <class Test>
bool wait_in_window(std::int64_t start, CaptureOutput& output, const Test& is_done) {
  const auto length = setting_of_attach(model::attach_length_setting);
  while (!is_done()) {
    if ((length && now_ns() - start >= *length) || !output.is_locked(model::lease_file) ||
        ProfilerWatch::has_seen_one())
      return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

// `attach` reports a refusal only at the start, so that state lasts while a launch is likely soon.
bool wait_for_launch(CaptureOutput& output, model::AttachmentStatus& status) {
  const std::int64_t start = now_ns();
  return wait_in_window(start, output, [&] {
    if (now_ns() - start > 1'000'000'000) status.state = AttachmentState::recording;
    return !LaunchBarrier::awaits_launch();
  });
}

AttachmentState record_window(const std::string& capture, model::AttachmentStatus& status,
                              BeginRecording begin, EndRecording end) {
  CallWatcher::ignore_this_thread();
  if (!has_started_cuda()) return AttachmentState::no_cuda;
  if (core_dump_request() || core_dump_request_in_driver())
    throw Error(ErrorKind::unavailable, core_dumps_refusal);
  const auto options = model::RecordOptions::from_environment();
  const auto output =
      std::make_shared<CaptureOutput>(capture, options, process_journal().dictionary());
  const std::unique_ptr<CaptureOutput, void (*)(CaptureOutput*)> closing(
      output.get(), [](CaptureOutput* open) { open->close(); });
  output->write({.notes = {{now_ns(), model::NoteKind::attached}}});
  const ProfilerWatch watch;
  const LaunchBarrier barrier;
  if (!wait_for_launch(*output, status)) {
    output->finish();
    return AttachmentState::left;
  }
  const Engine* engine = nullptr;
  try {
    engine = &begin(output, options);
  } catch (const std::exception& error) {
    output->refuse(error.what());
    throw;
  }
  process_journal().count_steps();
  status.state = AttachmentState::recording;
  const auto steps = setting_of_attach(model::attach_steps_setting);
  // The first step to end had begun before.
  wait_in_window(now_ns(), *output,
                 [&] { return steps && std::cmp_greater(engine->steps_ended(), *steps); });
  if (ProfilerWatch::has_seen_one()) process_journal().remark(model::GapKind::left_for_profiler);
  status.state = AttachmentState::leaving;
  end(*output);
  return AttachmentState::left;
}

}  // namespace

void start_attachment(const char* settings, model::AttachmentStatus& status, BeginRecording begin,
                      EndRecording end) noexcept {
  AttachmentState before = status.state;
  if (model::AttachmentStatus::is_busy(before) ||
      !status.state.compare_exchange_strong(before, AttachmentState::starting))
    return;
  const auto refuse = [&status](const std::exception& error) {
    status.reason = {};
    std::string_view(error.what()).copy(status.reason.data(), status.reason.size() - 1);
    status.state = AttachmentState::refused;
  };
  const int programs_errno = errno;
  try {
    start_quiet_thread("warpsight", [=, &status,
                                     values = model::unpacked_settings(settings)]() mutable {
      try {
        // A Recorder that found the capture in its environment would take it for a run's.
        const std::string capture = std::exchange(values[model::capture_variable], {});
        const AttachmentState last = [&] {
          const OverriddenEnvironment overridden(std::move(values));
          return record_window(capture, status, begin, end);
        }();
        status.state = last;
      } catch (const std::exception& error) {
        refuse(error);
      }
    }).detach();
  } catch (const std::exception& error) {
    refuse(error);
  }
  errno = programs_errno;
}

}  // namespace warpsight::record
