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
#include "record/nvtx/nvtx_hooks.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using AttachmentState = model::AttachmentStatus::State;

std::map<std::string, std::string> settings_in(const char* text) {
  std::map<std::string, std::string> settings;
  for (std::string_view entry = text; !entry.empty(); entry = text += entry.size() + 1) {
    const std::size_t sign = entry.find('=');
    settings.emplace(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return settings;
}

bool has_started_cuda() {
  const ForkGuard drivers_locks;
  int count = 0;
  return driver::Cuda::get().device_count(&count) == CUDA_SUCCESS;
}

void wait_out_window(const Engine& engine, CaptureOutput& output) {
  const auto number = [](const char* name) {
    return parse_integer<std::int64_t>(environment_value(name).value_or(""));
  };
  const auto steps = number(model::attach_steps_setting);
  const auto length = number(model::attach_length_setting);
  const std::int64_t start = now_ns();
  // The first step to end had begun before.
  while ((!steps || std::cmp_less_equal(engine.steps_ended(), *steps)) &&
         (!length || now_ns() - start < *length) && output.is_locked(model::lease_file))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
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
  const Engine* engine = nullptr;
  try {
    engine = &begin(output, options);
  } catch (const std::exception& error) {
    output->refuse(error.what());
    throw;
  }
  process_journal().count_steps();
  status.state = AttachmentState::recording;
  wait_out_window(*engine, *output);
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
    start_quiet_thread("warpsight", [=, &status, values = settings_in(settings)]() mutable {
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
