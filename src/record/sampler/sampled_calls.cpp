// The sampler's part on the program's threads, for the calls that come all the time.
#include <pthread.h>

#include "record/sampler/sampler.hpp"

namespace warpsight::record {
namespace {

using model::CallRole;

// The same collectives are timed on all ranks, so that they can be compared.
constexpr std::uint64_t first_collectives_timed = 128;
constexpr std::uint64_t collectives_per_timing = 32;

}  // namespace

SampledThread* Sampler::add_thread() noexcept try {
  static const pthread_key_t end_of_thread = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* slot) {
      const SampledThread* thread = std::exchange(*static_cast<SampledThread**>(slot), nullptr);
      thread->log->has_ended = true;
      delete thread;
    });
    return key;
  }();
  auto thread = std::make_unique<SampledThread>();
  thread->log = std::make_shared<ThreadLog>();
  thread->queue = &thread->log->queue;
  thread->hints = plan_.hints();
  thread->journals_changes = &journal_->changes();
  thread->changes = journal_->changes() - 1;
  collector_.add(thread->log);
  pthread_setspecific(end_of_thread, static_cast<void*>(&own_thread()));
  has_seen_calls_ = true;
  return own_thread() = thread.release();
} catch (const std::exception&) {
  journal_->count_dropped();
  return nullptr;
}

[[gnu::noinline]] void Sampler::refresh(SampledThread& thread) {
  thread.changes = journal_->changes();
  const auto [path, inherited] = journal_->current_range();
  std::tie(thread.call.range, thread.call.inherited) = std::tie(path, inherited);
  thread.place = XlaStacks::fingerprint() + kinds_.generation();
  thread.is_plain = unusual_ == 0 && journal_->mode() == Mode::sampling && clock_.counts_cycles();
  origins_->set_up(thread.stack);
}

// The short way does not ask for the current context, so it is only for a process that has one.
void Sampler::meet(CUcontext context) {
  CUcontext first = first_context_.load(std::memory_order_relaxed);
  if (context == first || context == nullptr || (unusual_ & has_several_contexts) != 0) return;
  if (first == nullptr && first_context_.compare_exchange_strong(first, context)) return;
  if (first != context) unusual_ |= has_several_contexts;
  journal_->touch();
}

bool Sampler::is_capturing(CUstream stream) const {
  CUstreamCaptureStatus status{};
  return stream != nullptr && unusual_.load(std::memory_order_relaxed) >= one_capture &&
         driver_.is_capturing(stream, &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUcontext Sampler::current_context() const {
  CUcontext context = nullptr;
  driver_.current_context(&context);
  return context;
}

[[gnu::noinline]] bool Sampler::prepare(SampledThread& thread, Request& request) {
  if ((unusual_ & launches_are_held) != 0 && request.is_work()) standstill_.pass([] {});
  if (journal_->mode() == Mode::tracing) {
    thread.is_traced = is_in_traced_call = true;
    return false;
  }
  request.kind.captured = is_capturing(request.stream);
  return !request.kind.captured || request.is_work();
}

std::optional<KindId> Sampler::add_kind(std::uint64_t key, const Request& request,
                                        CUcontext context, std::uint64_t trail) {
  const auto added = kinds_.add(key, request, context, trail);
  if (!added) {
    journal_->count_dropped();
    return std::nullopt;
  }
  if (!added->is_new) return added->id;
  const Kind& kind = kinds_[added->id];
  plan_.set_doubt(added->id, kind.first_timings > 0 ? TimingPlan::always : 0);
  if (!kind.call.is_work()) return added->id;
  standstill_.add_context(kind.context, kind.call.context);
  if (added->has_new_code && journal_->mode() == Mode::sampling && origins_->has_framework() &&
      sites_.may_begin_spell())
    follow_(true);
  return added->id;
}

[[gnu::noinline]] std::optional<KindId> Sampler::look_up(SampledThread& thread,
                                                         const Request& request,
                                                         std::uint64_t key) {
  CUcontext context = current_context();
  meet(context);
  const std::uint64_t whole_key = cpython::mix(key, word_of(context));
  std::optional<KindId> kind = kinds_.find(whole_key);
  if (!kind)
    kind = add_kind(whole_key, request, context,
                    request.function->role == CallRole::launch ? thread.trail : 0);
  if (kind) thread.hints[thread.latest_kind].expect(key, *kind);
  return kind;
}

[[gnu::hot]] bool Sampler::identify(SampledThread& thread, const Request& request) {
  if (thread.changes != thread.journals_changes->load(std::memory_order_relaxed)) refresh(thread);
  const CallKey key = key_of(thread, request, request.function->role);
  std::optional<KindId> kind =
      thread.is_plain ? thread.hints[thread.latest_kind].next(key.key) : std::nullopt;
  if (!kind) kind = look_up(thread, request, key.key);
  if (kind) pass_call(thread, key, *kind, request.function->role);
  thread.call.detail = word_of(request.event);
  return kind.has_value();
}

[[gnu::noinline]] void Sampler::follow_call(SampledThread& thread, const Request& request) {
  const model::CallKind& kind = kinds_[thread.call.kind].call;
  if (!kind.is_work()) return;
  auto [site, running, lacks_forward_line] = origins_->locate_fully();
  if (kind.role == CallRole::launch && !kind.graph)
    origins_->operators().describe_launch(kind.name, hash_of_size(request.kind), site);
  if (!lacks_forward_line)
    thread.call.detail = word_of(number_of(journal_->dictionary().intern(site)), 0);
}

model::Correlation Sampler::give_correlation(SampledThread& thread) {
  if (static_cast<std::uint32_t>(thread.call.detail) == 0)
    thread.call.detail |=
        model::sampled_correlation_bit | correlations_++ % model::derived_correlation_bit;
  return static_cast<model::Correlation>(thread.call.detail);
}

bool Sampler::is_collective_timed(SampledThread& thread, const Request& request, const Kind& kind) {
  const char* name = journal_->dictionary().text(kind.call.name).data();
  model::Launch launch{give_correlation(thread), this_thread(),    kind.call.device,
                       kind.call.context,        kind.call.stream, kind.call.name};
  const auto row = journal_->match(
      launch, nccl_kernel(name, request.parameters, request.extra).value_or(NcclKernel()));
  if (launch.site != model::SiteId::none)
    thread.call.detail = word_of(number_of(launch.site), number_of(launch.correlation));
  const std::uint64_t number = row ? row->sequence : number_of(launch.correlation);
  return (row && number < first_collectives_timed) ||
         model::NodeHash::of(number) % collectives_per_timing == 0;
}

[[gnu::noinline]] void Sampler::consider_timing(SampledThread& thread, const Request& request) {
  using Method = EventTimer::Method;
  if (request.is_for_twin) return;
  const std::int64_t began = now_ns();
  thread.distance = plan_.next_distance(thread.random);
  Kind& kind = kinds_[thread.call.kind];
  if (!kind.call.is_work()) return;
  const bool is_first_launch = kind.is_first_launch.exchange(false);
  const std::uint8_t first_timings = kind.first_timings;
  if (kind.is_collective) {
    const bool is_chosen = is_collective_timed(thread, request, kind);
    if (first_timings > 0) kind.first_timings = first_timings - 1;
    if (!is_chosen && first_timings == 0) return;
  } else if (first_timings > 0) {
    const bool may_time = plan_.may_time_new_kind(first_timings > 1 || is_first_launch);
    kind.first_timings = may_time ? first_timings - 1 : 0;
    if (kind.first_timings == 0) plan_.end_first_timings(thread.call.kind);
    if (!may_time) return;
  } else if (!plan_.may_time()) {
    return;
  }
  if (is_timing_suspended_) return;
  const bool is_launch = kind.call.role == CallRole::launch;
  const bool is_awaited =
      is_launch ? launches_block_
                : request.may_block && kind.call.direction == model::Direction::from_device;
  const Method method = is_awaited ? Method::awaited
                        : request.may_block && kind.call.direction == model::Direction::to_device
                            ? Method::staged
                        : request.may_block || is_first_launch || kind.blocks ? Method::ungated
                                                                              : Method::gated;
  thread.timing = timer_.begin(
      kind.context, request.stream, method,
      {give_correlation(thread), thread.call.kind,
       is_launch || kind.call.direction == model::Direction::on_device, thread.has_copied});
  thread.timing_cost = now_ns() - began;
}

[[gnu::hot]] void Sampler::begin(SampledThread& thread, Request& request) noexcept try {
  const Mode mode = journal_->mode();
  thread.is_logged = false;
  if ((mode == Mode::tracing || unusual_.load(std::memory_order_relaxed) != 0) &&
      !prepare(thread, request)) [[unlikely]]
    return;
  if (!identify(thread, request)) return;
  if (mode == Mode::following) [[unlikely]]
    follow_call(thread, request);
  thread.distance -= thread.hints[thread.call.kind].doubt();
  if (thread.distance < 0) [[unlikely]]
    consider_timing(thread, request);
  const model::Direction direction = request.kind.direction;
  if (request.is_work())
    thread.has_copied =
        direction == model::Direction::to_device || direction == model::Direction::from_device;
  thread.is_logged = true;
  thread.call.start = clock_.ticks();
} catch (const std::exception&) {
  journal_->count_dropped();
}

void Sampler::log_failure(const Request& request, CUresult result, std::int64_t bytes,
                          const DriverCall& call) {
  // The current context says nothing about a device that could not be selected.
  const bool has_device = request.function->role != CallRole::select_device;
  logs_->failures.add(
      {request.function->api, result,
       has_device ? kinds_.ids_of(current_context()).device : model::DeviceNumber::none, bytes,
       call},
      [this] { Journal::set_origin(origins_->locate()); });
}

[[gnu::noinline]] void Sampler::end_unusual(SampledThread& thread, Request& request,
                                            CUresult result) {
  if (std::exchange(thread.is_traced, false)) is_in_traced_call = false;
  if (EventTimer::Pair* pair = std::exchange(thread.timing, nullptr)) {
    const std::int64_t began = now_ns();
    if (!timer_.end(*pair, request.stream, result == CUDA_SUCCESS))
      kinds_[thread.call.kind].blocks = true;
    plan_.add_cost(thread.timing_cost + now_ns() - began);
  }
  if (result == CUDA_SUCCESS) {
    if (request.kind.captured && thread.is_logged) {
      model::Site site = origins_->locate();
      site.range = thread.call.range;
      twins_.note_captured(request.stream, kinds_[thread.call.kind].call.name, site);
    }
    if (!request.kind.graph || request.kind.captured) return;
    const cuGraphLaunch_params launch{static_cast<CUgraphExec>(request.kernel)};
    return logs_->memory.succeed({CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &launch, true}, {},
                                 nullptr, 0);
  }
  log_failure(request, result, model::no_value, {});
  if (!thread.is_logged) return;
  // A launch that waited for its kernel and reports that kernel's fault is known by its name.
  const model::NameId name = kinds_[thread.call.kind].call.name;
  std::tie(request.kind.result, request.kind.name) = std::pair(result, name);
  thread.is_logged = request.function->role != CallRole::other && identify(thread, request);
}

[[gnu::hot]] void Sampler::end(SampledThread& thread, Request& request, CUresult result) noexcept {
  thread.call.end = clock_.ticks();
  if (result != CUDA_SUCCESS || thread.timing != nullptr || thread.is_traced ||
      request.kind.captured || (request.kind.graph && logs_->memory.has_graph_memory()))
      [[unlikely]] {
    try {
      end_unusual(thread, request, result);
    } catch (const std::exception&) {
      thread.is_logged = false;
      journal_->count_dropped();
    }
  }
  if (thread.is_logged) thread.queue->push(thread.call);
  thread.is_inside = false;
}

CUresult Sampler::launch_graph(SampledThread& thread, Request& request, CUstream stream) noexcept {
  const auto original = reinterpret_cast<decltype(&cuGraphLaunch)>(request.function->original);
  auto* executable = static_cast<CUgraphExec>(request.kernel);
  const bool may_use_twin =
      (unusual_ & ~has_several_contexts) == 0 && journal_->mode() != Mode::tracing;
  const GraphTwins::Replay replay = twins_.begin_replay(executable, request.stream, may_use_twin);
  request.kind.graph_id = replay.graph_id;
  request.is_for_twin = replay.due != nullptr;
  begin(thread, request);
  const bool by_twin = replay.due && thread.is_logged && !request.kind.captured &&
                       twins_.launch(*replay.due, original, stream);
  const CUresult result = by_twin ? CUDA_SUCCESS : original(executable, stream);
  end(thread, request, result);
  return result;
}

void Sampler::fail(SampledThread& thread, Request& request, CUresult result) noexcept {
  thread.is_logged = true;
  end(thread, request, result);
}

void Sampler::log_managed(SampledThread& thread, const Request& request, std::int64_t start) {
  thread.call.end = clock_.ticks();
  thread.call.start = start;
  if (identify(thread, request)) thread.queue->push(thread.call);
}

}  // namespace warpsight::record
