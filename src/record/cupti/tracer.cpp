#include "record/cupti/tracer.hpp"

#include <fmt/format.h>

#include <thread>

#include "base/host.hpp"
#include "driver/cuda.hpp"
#include "driver/cupti_search.hpp"
#include "record/calls/core_dumps.hpp"
#include "record/cupti/steady_cupti.hpp"
#include "warpsight/error.hpp"

namespace warpsight::record {
namespace {

using model::GapKind;

// CUPTI traces neither dynamic parallelism nor graphs that a kernel launches. Code that uses them
// has these functions among its symbols.
bool launches_from_device(std::string_view cubin) {
  using namespace std::string_view_literals;
  constexpr std::array symbols{"\0__cudaCDP2LaunchDevice"sv, "\0cudaLaunchDevice"sv,
                               "\0cudaGraphLaunch\0"sv};
  return std::ranges::any_of(symbols, [&](std::string_view symbol) {
    return memmem(cubin.data(), cubin.size(), symbol.data(), symbol.size()) != nullptr;
  });
}

}  // namespace

Tracer::Tracer(CallLogs& logs, Requests requests)
    : cupti_(&driver::Cupti::get()),
      journal_(logs.journal),
      requests_(std::move(requests)),
      subscription_(*cupti_),
      kinds_(*cupti_, subscription_),
      calls_(*cupti_, logs, requests_.set_paused),
      buffers_(*cupti_, subscription_, *journal_,
               [this](ActivityBuffers::Buffer full) { guest_.records().pass_on(full); }),
      guest_(subscription_, kinds_, buffers_, calls_, requests_.hold),
      decoder_(*cupti_, subscription_, journal_->dictionary()) {}

void Tracer::subscribe(Subscription::Place place) {
  // Subscribing comes first: where that fails, the buffers are another tool's.
  subscription_.open(on_callback, this, place);
  use_steady_clock(*cupti_, true);
  try {
    unwatched_ = journal_->dictionary().intern(calls_.watch_list().watch_resources(subscription_));
    watch_calls();
    buffers_.install();
    if (options_.whole_graphs) {  // It comes before any node is traced.
      cupti_->check(kinds_.trace_whole_graphs(), "cuptiActivityEnable");
      decoder_.expect_whole_graphs();
    }
  } catch (const std::exception&) {
    release();
    throw;
  }
}

void Tracer::take(const model::RecordOptions& options) {
  options_ = options;
  // A graph that was made before CUPTI traced whole graphs would crash at its next replay.
  options_.whole_graphs &= !options.sample;
  calls_.replays().forget();
  has_stopped_work_ = false;
  OwnTimeMeter::reset();
  subscribe(Subscription::Place::any);
  detached_ = false;
  const CUptiResult result = kinds_.trace_work(true);
  if (result != CUPTI_SUCCESS) release();
  cupti_->check(result, "cuptiActivityEnable");
  // Only now, or a busy program would have launches whose kernels were not traced.
  calls_.listen(options_);
}

void Tracer::watch_calls() {
  const std::string unwatched = calls_.watch_list().watch_calls(subscription_, options_);
  if (unwatched.empty()) return;
  unwatched_ = journal_->dictionary().intern(unwatched);
  journal_->gap_once(GapKind::unwatched_calls, unwatched);
}

void Tracer::release() {
  if (subscription_.handle() == nullptr) return;
  trace_work(false);
  calls_.replays().end_lingering();
  calls_.mute();
  subscription_.close();
  use_steady_clock(*cupti_, false);
}

void Tracer::trace_work(bool on) {
  if (!on) has_stopped_work_ = true;
  if (kinds_.trace_work(on) != CUPTI_SUCCESS && on) journal_->count_dropped();
}

void Tracer::describe(model::Batch& batch) {
  using model::NoteKind;
  model::Dictionary& dictionary = journal_->dictionary();
  std::ranges::copy(calls_.graph_nodes(), std::back_inserter(batch.graph_nodes));
  calls_.streams().list_all(batch.streams);
  codes_.start_over();
  const std::string library = std::filesystem::path(cupti_->library.name()).filename();
  batch.notes.push_back(
      {now_ns(), NoteKind::cupti_version, cupti_->api_version(), dictionary.intern(library)});
  if (cupti_->programs_own) batch.notes.push_back({now_ns(), NoteKind::cupti_shared});
  if (cupti_->programs_own && !journal_->admits_profilers() &&
      !driver::has_framework_that_loads_cupti())
    batch.notes.push_back({now_ns(), NoteKind::rival_profiler});
  if (const std::string_view unwatched = dictionary.text(unwatched_); !unwatched.empty())
    batch.notes.push_back(
        model::gap_note(now_ns(), GapKind::unwatched_calls, dictionary, unwatched));
}

// The journal was taken after the buffers, so no kernel is written before its launch.
void Tracer::deliver(model::Batch& batch, const Spill& spill) {
  constexpr std::size_t events_per_chunk = 32 << 10;
  calls_.streams().take_new(batch.streams);
  if (!batch.calls.empty()) {
    const model::Call& last = batch.calls.back();
    batch.recorder_times.push_back(own_time_.take(last.start + last.duration, batch.calls.size()));
  }
  decoder_.follow(batch.launches);
  for (const ActivityBuffers::Buffer buffer : std::exchange(collected_, {})) {
    if (batch.size() >= events_per_chunk) {
      calls_.replays().sift(batch);
      codes_.describe_kernels(batch);
      spill(batch);
    }
    decoder_.decode(buffer, batch);
    buffers_.recycle(buffer);
  }
  calls_.replays().sift(batch);
  codes_.describe_kernels(batch);
}

void CUPTIAPI Tracer::on_callback(void* tracer, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data) noexcept {
  auto& self = *static_cast<Tracer*>(tracer);
  try {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API)
      return self.on_call(domain, id, *static_cast<const CUpti_CallbackData*>(data));
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
      self.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
    self.guest_.forward(domain, id, data);
  } catch (const std::exception&) {
    self.journal_->count_dropped();
  }
}

// The guest's callbacks lie inside ours, as the call itself does.
void Tracer::on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && (id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
                                                 id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz))
      has_graphs_.store(true, std::memory_order_relaxed);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged)
      trace_migrations();
    calls_.on_call(domain, id, call);
    return guest_.forward(domain, id, &call);
  }
  if (leaving_.load(std::memory_order_relaxed)) return finalize_if_leaving();
  guest_.forward(domain, id, &call);
  calls_.on_call(domain, id, call);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && asks_for_core_dumps(driver_call(id, call)))
    journal_->gap_once(GapKind::core_dumps_too_late, call.functionName);
}

void Tracer::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    if (module.pCubin != nullptr) on_module({module.pCubin, module.cubinSize});
  }
  calls_.on_resource(id, resource);
}

void Tracer::on_module(std::string_view cubin) {
  if (launches_from_device(cubin)) journal_->gap_once(GapKind::device_launches);
  codes_.add_module(cubin);
}

// Only from the first managed allocation on, so that other programs pay nothing.
void Tracer::trace_migrations() {
  if (options_.sample) return;
  if (const CUptiResult result = kinds_.trace_migrations(); result != CUPTI_SUCCESS)
    journal_->gap_once(GapKind::migrations_not_recorded, cupti_->name_of(result));
}

void Tracer::stop_for_guest(std::string_view call) {
  if (requests_.stop(call)) trace_work(false);
}

void Tracer::finalize_if_leaving() {
  ++finalizing_threads_;
  if (leaving_) cupti_->finalize();
  leaving_ = false;
  --finalizing_threads_;
}

// NVIDIA's way, which is safe while other threads use CUDA: each thread that leaves any call enters
// cuptiFinalize, which parks it until the first is done.
void Tracer::detach() {
  if (detached_.exchange(true)) return;
  ++detachments_;
  calls_.mute();
  for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API})
    std::ignore = subscription_.watch(domain);
  leaving_ = true;
  CUcontext context = nullptr;
  driver::Cuda::get().current_context(&context);
  finalize_if_leaving();
  while (finalizing_threads_ > 0) std::this_thread::yield();
  subscription_.forget();
  kinds_.forget();
  use_steady_clock(*cupti_, false);
}

std::string Tracer::reason_to_stay(bool launches_go_on) const {
  // Each subscription leaves about 0.6 MB of the GPU's memory taken for good, even with no records.
  constexpr int most_detachments = 200;
  constexpr std::uint32_t version_12_6 = 24;
  if (cupti_->api_version() < version_12_6)
    return "graphs can crash after detaching a CUPTI older than 12.6";
  // Replays fail with illegal addresses if it is detached amid them, or after tracing had been
  // switched off. Later attachments of 13.0 also give graphs wrong ids.
  constexpr std::uint32_t version_13_2 = 130200;
  if (has_graphs_ && launches_go_on) return "the program's CUDA graphs could fail without it";
  if (has_graphs_ && (has_stopped_work_ || cupti_->api_version() < version_13_2))
    return "the program launches graphs, for which detaching is safe only from CUPTI 13.2 on";
  if (has_guest_ || subscription_.is_one_of_several()) return "another profiler uses it too";
  if (detachments_ < most_detachments) return "";
  return fmt::format("each new start takes GPU memory for good, and there have been {}",
                     most_detachments);
}

// Work is traced up to cuptiFinalize, as in a window. The records of that last stretch are thrown
// away, since their correlation ids would be given out again.
void Tracer::hand_over(std::string_view call) {
  requests_.stop(call);
  detach();
  buffers_.discard();
}

void Tracer::join_other_subscriber() {
  try {
    subscribe(Subscription::Place::beside_another);
  } catch (const Error&) {
    return;  // The gap of the handover covers the rest of the run.
  }
  calls_.listen(options_);
  detached_ = false;
  requests_.restart();
}

}  // namespace warpsight::record
