#include "record/core/launch_barrier.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>

#include "record/sampler/standstill.hpp"

namespace warpsight::record {
namespace {

using Word = std::uintptr_t;
/// No such function has more parameters, or any but words. Those that it lacks are not looked at.
using Words = std::array<Word, 11>;

struct BarredCall {
  enum class Kind : std::uint8_t { launch, configured_launch, begin_capture, end_capture, destroy };
  const char* symbol;
  Kind kind;
  std::size_t stream_argument = 0;
};

#define BOTH(name, ...) \
  BarredCall{name, __VA_ARGS__}, BarredCall { name "_ptsz", __VA_ARGS__ }
constexpr std::array barred_calls{
    BOTH("cuLaunchKernel", BarredCall::Kind::launch, 8),
    BOTH("cuLaunchCooperativeKernel", BarredCall::Kind::launch, 8),
    BOTH("cuLaunchKernelEx", BarredCall::Kind::configured_launch),
    BOTH("cuGraphLaunch", BarredCall::Kind::launch, 1),
    BOTH("cuStreamWaitValue32_v2", BarredCall::Kind::launch),
    BOTH("cuStreamWaitValue64_v2", BarredCall::Kind::launch),
    BOTH("cuStreamBeginCapture_v2", BarredCall::Kind::begin_capture),
    BOTH("cuStreamBeginCaptureToGraph", BarredCall::Kind::begin_capture),
    BOTH("cuStreamEndCapture", BarredCall::Kind::end_capture),
    BarredCall{"cuCtxDestroy_v2", BarredCall::Kind::destroy}};
#undef BOTH

void* drivers_own(const char* symbol) {
  return driver::Cuda::get().library.optional(symbol).address;
}
constexpr WarpsightHooksV1 no_hooks{drivers_own, nullptr, nullptr, nullptr, nullptr};

/// Never destroyed, since a thread can be in a stand-in at any time.
struct BarrierState {
  DriverFunctions driver{&no_hooks};
  Standstill standstill{driver};
  std::array<void*, barred_calls.size()> originals{};
  std::atomic<bool> stands = false;
  std::atomic<bool> has_seen_launch = false;
  std::atomic<int> captures = 0;
  std::atomic<int> generation = 0;
};
std::atomic<BarrierState*> barrier_state = nullptr;

// NOLINTBEGIN(performance-no-int-to-ptr)
CUstream stream_of(const BarredCall& call, const Words& words) {
  const auto* config = reinterpret_cast<const CUlaunchConfig*>(words[0]);
  CUstream stream = call.kind == BarredCall::Kind::launch
                        ? reinterpret_cast<CUstream>(words.at(call.stream_argument))
                    : config != nullptr ? config->hStream
                                        : nullptr;
  const bool per_thread = std::string_view(call.symbol).ends_with("_ptsz");
  return stream == nullptr && per_thread ? CU_STREAM_PER_THREAD : stream;
}

void see_launch(BarrierState& state, const BarredCall& call, const Words& words) {
  thread_local std::pair<CUcontext, int> known;
  std::pair<CUcontext, int> current{nullptr, state.generation};
  state.driver.current_context(&current.first);
  if (std::exchange(known, current) != current) state.standstill.add_context(current.first, {});
  if (state.has_seen_launch) return;
  CUstreamCaptureStatus status{};
  if (state.driver.is_capturing(stream_of(call, words), &status) != CUDA_SUCCESS) return;
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) {
    state.has_seen_launch = true;
  } else if (state.captures == 0) {
    state.captures = 1;  // It began before the barrier stood.
  }
}

[[gnu::noinline]] CUresult pass_barrier(std::size_t index, const Words& words) {
  using enum BarredCall::Kind;
  BarrierState& state = *barrier_state;
  const BarredCall& call = barred_calls.at(index);
  using Function = CUresult (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  const auto forward = [&] {
    return std::apply(reinterpret_cast<Function>(state.originals.at(index)), words);
  };
  if (!state.stands) return forward();
  CUresult result{};
  if (call.kind == launch || call.kind == configured_launch) {
    see_launch(state, call, words);
    state.standstill.pass([&] { result = forward(); });
    return result;
  }
  state.standstill.exclude([&] {
    if (call.kind == destroy)
      state.standstill.forget_context(reinterpret_cast<CUcontext>(words[0]));
    result = forward();
    if (call.kind == begin_capture && result == CUDA_SUCCESS) ++state.captures;
    if (call.kind == end_capture && state.captures > 0) --state.captures;
  });
  return result;
}
// NOLINTEND(performance-no-int-to-ptr)

template <std::size_t Index>
CUresult on_barred_call(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,
                        Word j, Word k) {
  return pass_barrier(Index, {a, b, c, d, e, f, g, h, i, j, k});
}

std::map<void*, void*> barrier_stand_ins() {
  constexpr auto hooks = []<std::size_t... Indices>(std::index_sequence<Indices...>) {
    return std::array{&on_barred_call<Indices>...};
  }(std::make_index_sequence<barred_calls.size()>());
  if (barrier_state == nullptr) barrier_state = new BarrierState;
  std::map<void*, void*> stand_ins;
  for (std::size_t index = 0; index < hooks.size(); ++index) {
    void* original = barrier_state.load()->originals.at(index) =
        drivers_own(barred_calls.at(index).symbol);
    if (original != nullptr) stand_ins[original] = reinterpret_cast<void*>(hooks.at(index));
  }
  return stand_ins;
}

}  // namespace

LaunchBarrier::LaunchBarrier() : swap_(barrier_stand_ins()) {
  BarrierState& state = *barrier_state;
  for (const auto& [context, id] : state.standstill.contexts())
    state.standstill.forget_context(context);
  ++state.generation;
  state.has_seen_launch = false;
  state.captures = 0;
  state.stands = std::ranges::any_of(
      state.originals, [this](void* function) { return swap_.has_replaced(function); });
}

LaunchBarrier::~LaunchBarrier() {
  barrier_state.load()->stands = false;
  barrier_state.load()->standstill.retire_helper();
}

bool LaunchBarrier::awaits_launch() {
  const BarrierState* state = barrier_state;
  return state != nullptr && state->stands && !state->has_seen_launch;
}

bool LaunchBarrier::at_standstill(std::chrono::milliseconds most_patience,
                                  const std::function<void()>& action) {
  BarrierState* state = barrier_state;
  if (state == nullptr || !state->stands) {
    action();
    return true;
  }
  for (auto patience = Standstill::first_patience; patience <= most_patience; patience *= 2) {
    state->standstill.hold();
    if (state->standstill.run(patience, [&] { return state->captures == 0; }, action)) return true;
    std::this_thread::sleep_for(patience);
  }
  return false;
}

}  // namespace warpsight::record
