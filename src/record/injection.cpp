// The entry points that the CUDA driver and NVTX call. Nothing here may throw or print.
#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "base/host.hpp"
#include "record/capture_output.hpp"
#include "record/engine.hpp"
#include "record/nvtx_hooks.hpp"
#include "record/settings.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

std::atomic<bool> injected = false;
std::atomic<Engine*> injected_engine = nullptr;

void start_afresh_in_child() {
  if (Engine* engine = injected_engine.exchange(nullptr)) engine->abandon();
  injected = false;
  forget_process_journal();
}

void finish_recording() {
  if (Engine* engine = injected_engine.exchange(nullptr)) engine->finish_at_exit();
}

void record_into(const std::filesystem::path& folder) {
  Journal& journal = process_journal();
  // On a thread that blocks signals, so that a file size limit cannot end the program.
  std::shared_ptr<Output> output;
  start_quiet_thread("warpsight", [&] {
    try {
      output = std::make_shared<CaptureOutput>(folder, journal.dictionary());
    } catch (const std::exception&) {
      output = nullptr;  // With no file, there is nowhere to say so.
    }
  }).join();
  if (!output) return;
  try {
    injected_engine =
        &Engine::start(journal, environment_value(all_calls_variable).has_value(), output);
    // Registered after CUPTI's own handlers, so that it runs before them.
    std::ignore = std::atexit(finish_recording);
  } catch (const std::exception& error) {
    trace::Batch batch;
    batch.notes.push_back(
        {now_ns(), trace::NoteKind::not_recorded, 0, journal.dictionary().intern(error.what())});
    output->write(batch);
    output->finish();
  }
}

[[gnu::constructor]] void watch_forks() { pthread_atfork(nullptr, nullptr, start_afresh_in_child); }

}  // namespace
}  // namespace warpsight::record

extern "C" WARPSIGHT_API int InitializeInjection() noexcept {
  using namespace warpsight;
  try {
    const auto folder = environment_value(record::capture_variable);
    if (folder && !record::injected.exchange(true)) record::record_into(*folder);
  } catch (const std::exception&) {
    record::injected = true;  // The program goes on unrecorded.
  }
  return 1;  // Any other answer would fail the program's cuInit.
}

extern "C" WARPSIGHT_API int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_export_table) noexcept {
  return warpsight::record::install_nvtx_hooks(get_export_table) ? 1 : 0;
}
