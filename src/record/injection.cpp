// The entry points that the CUDA driver, NVTX, warpsight::Recorder and `attach` call. Nothing here
// may throw or print.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "base/fork_guard.hpp"
#include "base/host.hpp"
#include "base/job.hpp"
#include "capture/roll_call.hpp"
#include "model/settings.hpp"
#include "model/tap.hpp"
#include "record/calls/core_dumps.hpp"
#include "record/core/attachment.hpp"
#include "record/core/capture_output.hpp"
#include "record/core/engine.hpp"
#include "record/core/first_use.hpp"
#include "record/core/node_job.hpp"
#include "record/core/tap_output.hpp"
#include "record/cupti/guest/guest_calls.hpp"
#include "record/loader/interposer.hpp"
#include "record/mpi/mpi_calls.hpp"
#include "record/nvtx/nvtx_hooks.hpp"
#include "warpsight/error.hpp"

extern "C" {
WARPSIGHT_API warpsight::model::AttachmentStatus warpsight_attachment_v1;
}

namespace warpsight::record {
namespace {

// Left behind, not destroyed, in a forked child.
struct Recording {
  pid_t pid = getpid();
  std::mutex mutex;
  std::atomic<Engine*> engine = nullptr;
  std::recursive_timed_mutex injection_mutex;
  bool injected = false;
  /// From the end of injection to the start of the choice of a back end.
  bool may_choose = false;
  std::atomic<bool> overtaken = false;
  bool finishes_at_exit = false;
  std::unordered_set<const void*> taps;
};

Recording* recording = new Recording;
std::atomic<bool> process_is_rank = false;

void start_afresh_in_child() {
  if (Engine* engine = recording->engine) engine->abandon();
  record_mpi_calls_in(nullptr);
  recording = new Recording;
  warpsight_attachment_v1.state = model::AttachmentStatus::State::idle;
  forget_process_journal();
}

void finish_recording() {
  if (Engine* engine = recording->engine) engine->finish_at_exit();
}

void note_exit_status(int status, void*) noexcept try {
  if (recording->engine == nullptr) return;
  process_journal().note(model::NoteKind::rank_exited, status & 0xff);
} catch (const std::exception&) {  // It is ignored, and the status stays unknown.
}

// multiprocessing ends its workers so, and no exit handler runs.
[[noreturn]] void on_raw_exit(int status) {
  // The child of a vfork shares this memory, and has no recording of its own to end.
  if (Engine* engine = recording->engine; engine != nullptr && recording->pid == getpid()) {
    const bool tells_its_fate = process_is_rank || status != 0;
    engine->finish_at_raw_exit(tells_its_fate ? std::optional(status & 0xff) : std::nullopt);
  }
  _exit(status);
}

void stand_in_for_programs_calls() {
  static constexpr auto is_raw_exit = [](std::string_view symbol) {
    return symbol == "_exit" || symbol == "_Exit";
  };
  record_mpi_calls_in(&process_journal());
  interpose({[](std::string_view symbol) {
               return is_raw_exit(symbol) || is_cupti_function(symbol) || is_mpi_function(symbol) ||
                      symbol == device_selector;
             },
             [](std::string_view symbol) {
               if (symbol == device_selector) return device_selector_stand_in();
               if (is_mpi_function(symbol)) return mpi_replacement(symbol);
               return is_raw_exit(symbol) ? reinterpret_cast<void*>(on_raw_exit)
                                          : cupti_replacement(symbol);
             },
             [](std::string_view symbol) {
               see_lookup(symbol);
               if (is_cupti_function(symbol)) process_journal().see_other_profiler();
               return cupti_replacement(symbol);
             }});
}

// They must run before CUPTI's own, and so be registered after them: again, if it starts late.
void register_exit_handlers() {
  const ForkGuard lock_of_exit_handlers;
  std::ignore = std::at_quick_exit(finish_recording);
  std::ignore = std::atexit(finish_recording);
  // Under torchrun, nothing else that is recorded sees how a rank ends.
  if (process_is_rank) on_exit(note_exit_status, nullptr);
}

// In a sampled process, CUPTI is the program's alone until we use it.
void host_profilers(Tracer& tracer) {
  receive_guests(tracer);
  stand_in_for_programs_calls();
}

void on_late_attach(Tracer& tracer) {
  host_profilers(tracer);
  register_exit_handlers();
}

void attach(const std::shared_ptr<Output>& output, const model::RecordOptions& options,
            bool for_good, bool waits = false) {
  const std::scoped_lock lock(recording->mutex);
  if (recording->engine == nullptr) {
    process_is_rank = job_place().rank.has_value();
    recording->engine = new Engine(process_journal(), on_late_attach);
  }
  Engine& engine = *recording->engine;
  if (for_good) process_journal().set_admits_profilers();
  if (!environment_value(model::cuda_injection_variable)
           .value_or(model::recorder_file_name)
           .ends_with(model::recorder_file_name))
    process_journal().see_other_profiler();
  engine.attach(output, options, waits);
  if (!engine.is_waiting()) end_wait_for_first_use();
  if (for_good) {
    Tracer* tracer = engine.is_sampled() ? nullptr : engine.tracer();
    tracer != nullptr ? host_profilers(*tracer) : stand_in_for_programs_calls();
  }
  if (!std::exchange(recording->finishes_at_exit, true)) register_exit_handlers();
}

std::shared_ptr<CaptureOutput> open_capture(const std::filesystem::path& folder,
                                            const model::RecordOptions& options) {
  try {
    return std::make_shared<CaptureOutput>(folder, options, process_journal().dictionary());
  } catch (const capture::CannotCreateSegment& error) {
    capture::answer_unwritten(error.problem());
  } catch (const std::system_error& error) {
    capture::answer_unwritten(error.code().value());
  } catch (const std::exception&) {
    capture::answer_unwritten(ENOMEM);
  }
  return nullptr;
}

// Several threads can come to start the recorder, and the later must wait or their calls are
// missed. The wait ends, because one of them may hold a lock of the driver's or the loader's.
template <class Start>
void take_turn(const Start& start) noexcept try {
  const int programs_errno = errno;
  // ThreadSanitizer does not see a wait on the steady clock.
  const std::unique_lock turn(recording->injection_mutex,
                              std::chrono::system_clock::now() + std::chrono::seconds(10));
  if (!turn) recording->overtaken = true;
  if (turn) start();
  // Both threads say it, since the journal forgets what came before it was opened.
  if (recording->overtaken) process_journal().gap_once(model::GapKind::recorder_started_late);
  errno = programs_errno;
} catch (const std::exception&) {  // It is ignored, and the program goes on unrecorded.
}

// CUPTI's own calls of the driver come back here while it starts.
void choose_backend(std::string_view core_dump_call) noexcept {
  if (recording->overtaken) end_wait_for_first_use();  // No later call is to wait as long again.
  take_turn([&] {
    if (!std::exchange(recording->may_choose, false)) return;
    const std::scoped_lock lock(recording->mutex);
    recording->engine.load()->choose_backend(core_dump_call);
    end_wait_for_first_use();
  });
}

void record_into(const std::filesystem::path& folder, bool may_wait) {
  const auto options = model::RecordOptions::from_environment();
  const auto output = open_capture(folder, options);
  if (!output) return;
  try {
    attach(output, options, true,
           may_wait && !options.sample && wait_for_first_use(choose_backend));
    recording->may_choose = recording->engine.load()->is_waiting();
  } catch (const std::exception& error) {
    end_wait_for_first_use();
    output->refuse(error.what());
  }
}

// For the driver, and for a Recorder.
void inject(bool may_wait) noexcept {
  take_turn([&] {
    if (std::exchange(recording->injected, true)) return;
    if (!environment_value(model::capture_variable)) join_node();
    const auto folder = environment_value(model::capture_variable);
    if (folder) record_into(*folder, may_wait);
    // `doctor` names a capture later.
    recording->injected = folder || environment_value(model::node_variable);
  });
}

bool may_do_without_cupti() noexcept try {
  // An engine that has started has searched all imports already.
  const Engine* engine = recording->engine;
  if (engine == nullptr) return core_dump_request().has_value();
  return engine->is_waiting() || engine->is_sampled();
} catch (const std::exception&) {
  return false;
}

void* attach_tap(TapOutput::Callback on_chunk, void* context, int* error_kind, char* error,
                 std::size_t error_size) noexcept try {
  inject(false);  // Under `warpsight run`, the capture must miss nothing that the tap sees.
  choose_backend({});
  const auto tap = std::make_shared<TapOutput>(process_journal().dictionary(), on_chunk, context);
  model::RecordOptions options = model::RecordOptions::from_environment();
  options.sample = options.no_windows = false;
  attach(tap, options, false);
  const std::scoped_lock lock(recording->mutex);
  recording->taps.insert(tap.get());
  return tap.get();
} catch (const std::exception& problem) {
  const auto* ours = dynamic_cast<const Error*>(&problem);
  *error_kind = static_cast<int>(ours != nullptr ? ours->kind() : ErrorKind::unavailable);
  std::ignore = std::snprintf(error, error_size, "%s", problem.what());
  return nullptr;
}

// A tap that a forked child inherited is not among its taps.
void flush_tap(void* tap) noexcept {
  const std::scoped_lock lock(recording->mutex);
  if (recording->taps.contains(tap)) recording->engine.load()->flush();
}

void detach_tap(void* tap) noexcept {
  const std::scoped_lock lock(recording->mutex);
  if (recording->taps.erase(tap) > 0)
    recording->engine.load()->detach(static_cast<TapOutput*>(tap));
}

void end_attachment(Output& output) {
  const std::scoped_lock lock(recording->mutex);
  if (Engine* engine = recording->engine) engine->leave(output);
}

Engine& begin_attachment(const std::shared_ptr<Output>& output,
                         const model::RecordOptions& options) {
  if (const Engine* engine = recording->engine; engine != nullptr && engine->is_recording())
    throw Error(ErrorKind::unavailable, "the program is recording itself already.");
  try {
    attach(output, options, false);
  } catch (const std::exception&) {
    end_attachment(*output);
    throw;
  }
  return *recording->engine;
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(nullptr, nullptr, start_afresh_in_child); }

}  // namespace
}  // namespace warpsight::record

extern "C" WARPSIGHT_API const WarpsightTapV1* warpsight_tap_v1() noexcept {
  using namespace warpsight::record;
  static constexpr WarpsightTapV1 table{attach_tap, flush_tap, detach_tap};
  return &table;
}

extern "C" WARPSIGHT_API void warpsight_attach_v1(const char* settings) noexcept {
  using namespace warpsight::record;
  start_attachment(settings, warpsight_attachment_v1, begin_attachment, end_attachment);
}

extern "C" WARPSIGHT_API int InitializeInjection() noexcept {
  warpsight::record::inject(true);
  // The driver goes on without a tool that says it failed, and only then writes core dumps.
  return warpsight::record::may_do_without_cupti() ? 0 : 1;
}

extern "C" WARPSIGHT_API int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) noexcept {
  return warpsight::record::install_nvtx_hooks(get_export_table) ? 1 : 0;
}

extern "C" WARPSIGHT_API int InitializeInjectionNvtxExtension(
    nvtxExtModuleInfo_t* extension) noexcept {
  warpsight::record::install_nvtx_extension_hooks(*extension);
  return 1;
}
