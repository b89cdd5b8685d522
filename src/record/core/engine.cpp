#include "record/core/engine.hpp"

#include <thread>

#include "base/fork_guard.hpp"
#include "base/host.hpp"
#include "driver/contexts.hpp"
#include "driver/cuda.hpp"
#include "model/cuda_calls.hpp"
#include "record/calls/core_dumps.hpp"
#include "record/core/launch_barrier.hpp"
#include "record/cupti/guest/guest_calls.hpp"
#include "record/cupti/guest/static_cupti.hpp"
#include "record/loader/interposer.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using namespace std::chrono_literals;

constexpr auto delivery_period = 100ms;
constexpr auto patience_at_exit = 5s;
// `_exit` may come from a signal handler that holds a lock which the worker needs.
constexpr auto patience_at_raw_exit = 2s;
constexpr auto patience_for_kernels = 2s;
constexpr auto patience_for_saving = 500ms;
constexpr int most_saves_at_once = 16;
// Under sampling, a chunk's own bytes are a good part of all that is written.
constexpr int ticks_per_sampled_chunk = 5;

// The lowest bits of these times are noise, and a good part of a sampled capture.
void round_times(model::Batch& batch) {
  for (model::StepEnd& end : batch.step_ends) end.time -= end.time % (1 << 10);
  for (model::HostSample& sample : batch.host_samples) sample.time -= sample.time % (1 << 16);
  for (model::HostSample& sample : batch.thread_samples) sample.time -= sample.time % (1 << 16);
}

}  // namespace

Engine::Engine(Journal& journal, std::function<void(Tracer&)> on_late_attach)
    : journal_(&journal),
      origins_(journal),
      gate_(logs_,
            {std::move(on_late_attach),
             [this] { worker_.submit([this] { drain_cupti(); }).wait_for(patience_at_exit); }}),
      worker_(delivery_period, [this] { return tick(true); }),
      heartbeat_(StopDetector::beat_period, [&journal] { return journal.beat(); }) {
  journal.save_with([this] { save_journal(); });
  journal.locate_with([this] { return origins_.locate(); });
}

void Engine::start(model::RecordOptions options, bool waits) {
  const ForkGuard loading;
  worker_.submit(CallWatcher::ignore_this_thread);
  const auto core_dumps = journal_->admits_profilers() ? core_dump_request() : std::nullopt;
  const bool yields = core_dumps && !options.sample;
  sampled_ = options.sample |= yields;
  journal_->open(options.sample ? Mode::sampling : Mode::tracing);
  heartbeat_.submit([this] { journal_->beat(); });
  if (options.all_range_names) journal_->dictionary().keep_range_names_apart();
  if (yields) journal_->gap_once(model::GapKind::core_dumps, *core_dumps);
  origins_.start(options);
  compiler_.set_recording(!options.no_lines);
  compiler_.look_for_pytorch();
  try {
    gate_.open(options, waits);
  } catch (const std::exception&) {
    release(gate_.shut());
    throw;
  }
  if (core_dumps) gate_.refuse_windows(core_dumps_refusal);
  if (options.no_windows) gate_.refuse_windows("the run was started with --no-windows.");
}

void Engine::sample_instead(model::GapKind reason, std::string_view detail) {
  sampled_ = true;
  reason == model::GapKind::core_dumps ? gate_.refuse_windows(core_dumps_refusal)
                                       : journal_->see_other_profiler();
  gate_.begin_sampling();
  journal_->gap_once(reason, detail);
  // A core dump can end the process before the next chunk is due.
  worker_.submit([this] { tick(false); });
}

void Engine::start_backend(std::string_view core_dump_call) {
  using model::GapKind;
  const ForkGuard loading;
  if (!core_dump_call.empty())
    return sample_instead(GapKind::core_dumps, model::plain_call_name(core_dump_call));
  if (const auto request = core_dump_request_in_driver())
    return sample_instead(GapKind::core_dumps, *request);
  if (const auto binary = binary_with_static_cupti())
    return sample_instead(GapKind::static_cupti, *binary);
  try {
    gate_.begin_tracing();
  } catch (const CuptiTaken& taken) {
    sample_instead(GapKind::cupti_taken, taken.holder());
  }
}

void Engine::choose_backend(std::string_view core_dump_call) try {
  if (is_waiting()) start_backend(core_dump_call);
} catch (const std::exception& error) {
  release(gate_.shut());
  attached_ = 0;
  const auto refuse = [this, reason = std::string(error.what())] {
    journal_->close();
    for (const auto& output : std::exchange(outputs_, {})) output->refuse(reason);
  };
  // The worker may be waiting for the loader's lock, and the caller holding it.
  worker_.submit(refuse).wait_for(patience_at_exit);
}

void Engine::release(Tracer* tracer, bool may_detach) {
  if (tracer != nullptr && may_detach && tracer->reason_to_stay().empty()) tracer->detach();
  if (tracer != nullptr) tracer->release();
  compiler_.set_recording(false);
  origins_.stop();
}

void Engine::attach(const std::shared_ptr<Output>& output, const model::RecordOptions& options,
                    bool waits) {
  const bool first = attached_ == 0;
  // A later output is the program's own, which wants every kernel.
  first ? start(options, waits) : gate_.hold_for_recorder();
  if (!first && !sampled_) gate_.hold(false);
  ++attached_;
  if (const auto request = first ? output->new_request() : std::nullopt) gate_.begin_with(*request);
  const auto add = [this, output, options] {
    if (!outputs_.empty()) deliver(false);  // What came before is not this output's.
    model::Batch known;
    const auto note = [&](model::NoteKind kind) { known.notes.push_back({now_ns(), kind}); };
    tracer_described_ = gate_.tracer() != nullptr;
    if (tracer_described_) gate_.tracer()->describe(known);
    if (sampled_ && outputs_.empty()) note(model::NoteKind::sampled);
    if (journal_->mode() == Mode::paused)
      known.notes.push_back({now_ns(), model::NoteKind::paused, journal_->pause_reason()});
    if (options.blocking_launches)
      known.notes.push_back({now_ns(), model::NoteKind::launches_block, options.syncs ? 0 : 1});
    if (options.whole_graphs) note(model::NoteKind::whole_graphs);
    compiler_.restate(known);
    output->write(known);
    outputs_.push_back(output);
    origins_.add_output();
    devices_described_ = false;
    // A core dump can end the process before the first chunk is due.
    if (sampled_ && !options.sample) deliver(nullptr, false);
  };
  const std::future<void> added = worker_.submit(add);
  if (!first) added.wait();
}

void Engine::detach(const Output* output) {
  if (--attached_ > 0) {
    worker_
        .submit([this, output] {
          tick(false);
          std::erase_if(outputs_,
                        [output](const auto& attached) { return attached.get() == output; });
        })
        .wait();
    if (sampled_) gate_.hold(false);
    return;
  }
  Tracer* tracer = gate_.shut();
  // Other threads go on launching, and what missed the last flush would reach the next recording.
  if (tracer != nullptr) tracer->trace_work(false);
  bool is_idle = false;
  const auto finish = [&] {
    // Detaching waits for the GPU, so it is left undone while any kernel may still run.
    if (tracer != nullptr && tick(false)) is_idle = tracer->calls().replays().has_all_launches();
    finish_outputs();
  };
  worker_.submit(finish).wait();
  release(tracer, is_idle);
}

// Detaching waits for the GPU, so it is left undone where a kernel does not end.
void Engine::detach_from_busy(Tracer& tracer) {
  std::string reason = drained_ ? tracer.reason_to_stay(true) : "a kernel did not end";
  const auto detach = [&] {
    const ForkGuard cuptis_locks;
    if (!exited_) tracer.detach();
  };
  if (reason.empty() && !LaunchBarrier::at_standstill(patience_for_kernels, detach))
    reason = "the GPU never fell idle";
  if (!reason.empty()) journal_->gap_once(model::GapKind::cupti_stays_attached, reason);
}

void Engine::leave(Output& output) {
  if (attached_ > 1 && !exited_) {  // The program has begun to record itself.
    detach(&output);
    output.finish();
    return;
  }
  if (attached_ > 0 && !exited_) {
    gate_.wind_down();
    Tracer* tracer = gate_.shut();
    const auto finish = [&] {
      if (tracer != nullptr) detach_from_busy(*tracer);
      finish_outputs();
    };
    worker_.submit(finish).wait();
    if (exited_) return;
    const ForkGuard cuptis_locks;
    release(tracer);
    if (tracer != nullptr) {
      tracer->buffers().discard();
      tracer->calls().replays().end_lingering();
    }
    attached_ = 0;
  }
  switch_redirects(false);
  worker_.retire();
  heartbeat_.retire();
  SafeMemory::retire_helper();
}

void Engine::flush() {
  worker_.submit([this] { tick(false); }).wait();
}

// CUPTI is left alone, since the caller may be inside it. A program that fails again and again
// earns one more of these with each tick.
void Engine::save_journal() {
  if (saves_ >= most_saves_at_once) return;
  ++saves_;
  const auto save = [this] {
    if (!outputs_.empty()) deliver(nullptr, true);
  };
  worker_.submit(save).wait_for(patience_for_saving);
}

void Engine::finish_at_exit() {
  if (exited_.exchange(true)) return;
  Tracer* tracer = gate_.shut();
  const auto outcome = worker_.submit([this] { finish_outputs(); }).wait_for(patience_at_exit);
  // CUPTI's own exit handlers come next, and other threads may still be launching.
  if (outcome == std::future_status::ready && attached_ > 0) release(tracer);
}

void Engine::finish_at_raw_exit(std::optional<int> status) noexcept {
  if (attached_ == 0 || exited_.exchange(true)) return;
  raw_exit_status_ = status;
  raw_exit_ = RawExit::asked;
  const auto deadline = std::chrono::steady_clock::now() + patience_at_raw_exit;
  while (raw_exit_ != RawExit::served && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

void Engine::serve_raw_exit() {
  if (raw_exit_status_) journal_->note(model::NoteKind::rank_exited, *raw_exit_status_);
  gate_.shut();
  finish_outputs();
  raw_exit_ = RawExit::served;
}

// A forced flush ruins the times of kernels that still run, so those get a while to finish.
void Engine::drain_cupti() {
  const auto deadline = std::chrono::steady_clock::now() + patience_for_kernels;
  Tracer* tracer = gate_.tracer();
  do {
    std::this_thread::sleep_for(5ms);
    deliver(false);
  } while (!tracer->calls().replays().has_all_launches() &&
           std::chrono::steady_clock::now() < deadline);
  drained_ = tracer->calls().replays().has_all_launches();
  deliver(true);
  gate_.withdraw_tracer();
}

void Engine::abandon() {
  dismiss_guests();
  stop_interposing();
  gate_.shut();
  ActivityBuffers::abandon();
}

bool Engine::tick(bool may_wait) {
  if (outputs_.empty()) return false;
  if (saves_ > 0) --saves_;
  try {
    if (raw_exit_ == RawExit::asked) serve_raw_exit();
    if (outputs_.empty()) return false;
    interpose_in_new_libraries();
    bool forced = false;
    for (const auto& output : outputs_) {
      const auto request = output->new_request();
      if (!request) continue;
      if (request->kind == capture::Request::Kind::flush) {
        forced = true;
      } else {
        gate_.obey(*request);
        owes_window_ = owes_window_ || request->kind == capture::Request::Kind::window;
      }
    }
    if (Sampler* sampler = gate_.sampler()) sampler->tick();
    const bool is_quiet = sampled_ && gate_.tracer() == nullptr;
    quiet_ticks_ = is_quiet ? (quiet_ticks_ + 1) % ticks_per_sampled_chunk : 0;
    if (quiet_ticks_ == 0 || forced || !may_wait) {
      const std::int64_t start = now_ns();
      deliver(forced);
      gate_.settle(start);
    }
    gate_.tick(std::exchange(step_ends_, {}));
    gate_.detach_if_unused([this] { deliver(true); });
    if (owes_window_ && !gate_.has_window()) {
      owes_window_ = false;
      deliver(false);
      for (const auto& output : outputs_) output->end_window();
    }
  } catch (const std::exception&) {
    journal_->count_dropped();
  }
  return true;
}

void Engine::finish_outputs() {
  if (outputs_.empty()) return;
  try {
    check_hooks();
    journal_->close();
    deliver(true);
    for (const auto& output : outputs_) output->finish();
  } catch (const std::exception&) {
    journal_->count_dropped();  // With no end mark, readers know that something is missing.
  }
  outputs_.clear();
}

void Engine::write(const model::Batch& batch) {
  for (const auto& output : outputs_) output->write(batch);
}

void Engine::deliver(bool forced) { deliver(gate_.tracer(), forced); }

void Engine::deliver(Tracer* tracer, bool all) {
  std::vector<Backend*> backends{tracer, gate_.sampler()};
  std::erase(backends, nullptr);
  for (Backend* backend : backends) backend->collect(all);
  origins_.work(all);
  batch_.clear();
  journal_->take(batch_);
  compiler_.look_for_pytorch();
  compiler_.publish(batch_);
  std::ranges::copy(batch_.step_ends, std::back_inserter(step_ends_));
  sampled_ ? round_times(batch_) : batch_.step_ends.clear();
  if (!devices_described_) describe_devices(batch_);
  if (tracer != nullptr && !std::exchange(tracer_described_, true)) tracer->describe(batch_);
  const auto spill = [this](model::Batch& batch) {
    write(batch);
    batch.clear();
  };
  for (Backend* backend : backends) backend->deliver(batch_, spill);
  write(batch_);
  check_hooks();
}

// Recording can start before or inside cuInit, and these calls fail until that has returned.
void Engine::describe_devices(model::Batch& batch) {
  const ForkGuard drivers_locks;
  const driver::Cuda& cuda = driver::Cuda::get();
  int count = 0;
  if (cuda.device_count(&count) != CUDA_SUCCESS) return;
  devices_described_ = true;
  device_count_ = count;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    const auto uuid = cuda.uuid_of(ordinal);
    if (!uuid || cuda.device(&device, ordinal) != CUDA_SUCCESS) continue;
    std::array<char, 256> name{};
    int multiprocessors = -1;
    std::size_t bytes = 0;
    cuda.device_memory(&bytes, device);
    cuda.device_name(name.data(), name.size() - 1, device);
    cuda.device_attribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    batch.devices.push_back({.device = static_cast<model::DeviceNumber>(ordinal),
                             .uuid = journal_->dictionary().intern(*uuid),
                             .name = journal_->dictionary().intern(name.data()),
                             .multiprocessors = static_cast<std::uint32_t>(multiprocessors),
                             .memory_bytes = bytes});
  }
}

// Making a context is itself a hooked call.
void Engine::check_hooks() {
  const Sampler* sampler = gate_.sampler();
  if (sampler != nullptr && sampler->driver().hooks->is_bypassed())
    journal_->gap_once(model::GapKind::hooks_bypassed);
  const auto has_seen_nothing = [&] {
    return sampler != nullptr ? !sampler->has_seen_calls() : gate_.lacks_backend();
  };
  if (!has_seen_nothing()) return;
  const ForkGuard drivers_locks;
  for (int ordinal = 0; ordinal < device_count_; ++ordinal) {
    if (driver::has_primary_context(ordinal) && has_seen_nothing())
      journal_->gap_once(model::GapKind::hooks_bypassed);
  }
}

}  // namespace warpsight::record
