// Like the real one, it delivers records late and out of order, holds everything back behind a hung
// kernel, and gives no times to what a forced flush or a fault cuts short.
// Each thread has buffers of its own, and destroying a context hands all of them over at once.
// A replay that is not traced overwrites the ends of the last that was, and a graph that is older
// than the tracing of whole graphs crashes.
// FAKE_CUPTI_VERSION=24 gives CUPTI 12.6's shorter records; FAKE_CUPTI_HOLDER names another tool.
// FAKE_CUPTI_START_MS holds up a tool's start.
// From FAKE_CUPTI_VERSION=130100 it names calls that a CUDA 13.0 driver lacks, and on such a driver
// refuses to watch those of the driver API, as the real ones do. FAKE_CUPTI_REFUSES makes it refuse
// the calls whose names start so, FAKE_CUPTI_NAMELESS name none, and FAKE_CUPTI_BLIND record no
// work. A copy of it in a folder called "unfit" does not start.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <random>
#include <thread>

#include "gpu.hpp"
#include "identity.hpp"

namespace {

using fake::Work;

constexpr std::size_t records_per_buffer = 4096;
constexpr std::uint64_t delivery_lag_ns = 20'000'000;

struct State {
  std::atomic<CUpti_CallbackFunc> callback = nullptr;
  std::atomic<void*> user_data = nullptr;
  std::array<std::array<std::atomic<bool>, 2048>, 4> enabled_callbacks{};
  std::array<std::array<std::atomic<bool>, 2048>, 4> switched_off{};
  std::atomic<std::uint64_t> first_whole_node = 0;
  std::array<std::atomic<bool>, CUPTI_ACTIVITY_KIND_COUNT> enabled_kinds{};
  std::atomic<CUpti_BuffersCallbackRequestFunc> request = nullptr;
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete = nullptr;
  std::atomic<CUpti_TimestampCallbackFunc> clock = nullptr;
  std::mutex mutex;
  std::vector<Work> undelivered;
  std::mt19937 random{std::random_device{}()};
};

State& state() {
  static State& only = *new State;
  return only;
}

int version() {
  static const int chosen = fake::setting("FAKE_CUPTI_VERSION", 130001);
  return chosen;
}

std::size_t size_of_record(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return version() < 130000 ? sizeof(CUpti_ActivityKernel9) : sizeof(CUpti_ActivityKernel10);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return version() < 26 ? sizeof(CUpti_ActivityMemcpy5) : sizeof(CUpti_ActivityMemcpy6);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return sizeof(CUpti_ActivityGraphTrace2);
    default:
      return sizeof(CUpti_ActivityMemset4);
  }
}

template <class Record>
void write_record(Record record, const Work& work, std::uint8_t* place) {
  record.kind = work.kind;
  record.start = work.start;
  record.end = work.end;
  record.deviceId = work.context->device;
  record.contextId = work.context->id;
  record.streamId = fake::stream_id(work.stream);
  record.correlationId = work.correlation;
  if constexpr (requires { record.graphNodeId; }) record.graphNodeId = work.node;
  record.graphId = work.node != 0 ? 1 : 0;
  std::memcpy(place, &record, size_of_record(work.kind));
}

void write_record(const Work& work, std::uint8_t* place) {
  if (work.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    write_record(CUpti_ActivityKernel10{.gridX = work.grid[0],
                                        .gridY = work.grid[1],
                                        .gridZ = 1,
                                        .blockX = 32,
                                        .blockY = 1,
                                        .blockZ = 1,
                                        .gridId = static_cast<std::int64_t>(work.grid_id),
                                        .name = work.name},
                 work, place);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    write_record(
        CUpti_ActivityMemcpy6{
            .copyKind = work.copy_kind, .bytes = work.bytes, .copyCount = work.copy_count},
        work, place);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    write_record(CUpti_ActivityMemcpyPtoP4{.copyKind = work.copy_kind, .bytes = work.bytes}, work,
                 place);
  } else if (work.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
    write_record(CUpti_ActivityGraphTrace2{}, work, place);
  } else {
    write_record(CUpti_ActivityMemset4{.bytes = work.bytes}, work, place);
  }
}

std::vector<Work> take_deliverable(bool forced, std::uint64_t lag) {
  const std::scoped_lock lock(state().mutex);
  std::vector<Work>& waiting = state().undelivered;
  const auto is_stuck = [](const Work& work) { return work.end == fake::never; };
  if (!forced && std::any_of(waiting.begin(), waiting.end(), is_stuck)) return {};
  const std::uint64_t now = fake::now();
  const auto ready = std::partition(waiting.begin(), waiting.end(), [&](const Work& work) {
    return !forced && (work.context->faulted ||
                       (work.end + lag > now && work.end > fake::gpu().synchronised_at));
  });
  std::vector<Work> taken(ready, waiting.end());
  waiting.erase(ready, waiting.end());
  for (Work& work : taken) {
    if (work.context->faulted || work.end > now) work.start = work.end = 0;
    if (const auto clock = state().clock.load()) work.start = work.end = clock();
  }
  std::shuffle(taken.begin(), taken.end(), state().random);
  std::stable_sort(taken.begin(), taken.end(),
                   [](auto& a, auto& b) { return a.thread < b.thread; });
  return taken;
}

void deliver(bool forced, std::uint64_t lag) {
  const std::vector<Work> records = take_deliverable(forced, lag);
  for (auto next = records.begin(); next != records.end();) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t limit = 0;
    state().request.load()(&buffer, &size, &limit);
    std::size_t used = 0;
    for (const auto first = next; next != records.end() && next->thread == first->thread &&
                                  used + size_of_record(next->kind) <= size;
         ++next) {
      write_record(*next, buffer + used);
      used += size_of_record(next->kind);
    }
    state().complete.load()(nullptr, 0, buffer, size, used);
  }
}

void overwrite_end(const Work& work) {
  const std::scoped_lock lock(state().mutex);
  Work* last = nullptr;
  for (Work& one : state().undelivered) {
    if (one.node == work.node && one.kind == work.kind &&
        (last == nullptr || one.start > last->start))
      last = &one;
  }
  if (last != nullptr) last->end = work.end;
}

void on_work(const Work& work) {
  static const bool blind = std::getenv("FAKE_CUPTI_BLIND") != nullptr;
  if (work.node != 0 && work.node < state().first_whole_node) std::abort();
  if (work.node != 0 && !state().enabled_kinds.at(work.kind)) return overwrite_end(work);
  if (blind || !state().enabled_kinds.at(work.kind)) return;
  // A graph is traced whole or by its nodes, but never both.
  if (work.node != 0 && work.kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE &&
      state().enabled_kinds[CUPTI_ACTIVITY_KIND_GRAPH_TRACE])
    return;
  std::unique_lock lock(state().mutex);
  state().undelivered.push_back(work);
  const bool full = state().undelivered.size() % records_per_buffer == 0;
  lock.unlock();
  if (full) deliver(false, 0);
}

void on_event(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
    deliver(true, 0);
  const CUpti_CallbackFunc callback = state().callback;
  if (callback != nullptr && state().enabled_callbacks.at(domain).at(id)) {
    callback(state().user_data, domain, id, data);
  }
}

bool was_switched_off(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return state().switched_off.at(domain).at(id);
}

constexpr fake::Tool hooks{on_event, on_work, was_switched_off};

template <class Value, class Source>
CUptiResult answer(Value* place, Source value) {
  *place = static_cast<Value>(value);
  return CUPTI_SUCCESS;
}

using Names = std::map<std::uint32_t, const char*>;

const char* name_in(const Names& names, std::uint32_t id) {
  return names.contains(id) ? names.at(id) : nullptr;
}

const char* newer_call(CUpti_CallbackDomain domain, std::uint32_t id) {
  static const Names driver{{837, "cuMemcpyWithAttributesAsync"},
                            {fake::graph_add_node_v3, "cuGraphAddNode_v3"}};
  static const Names runtime{
      {fake::execution_context_synchronize, "cudaExecutionCtxSynchronize_v13010"},
      {554, "cudaMemcpyWithAttributesAsync_v13020"}};
  if (version() < 130100) return nullptr;
  return name_in(domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver : runtime, id);
}

const char* call_name(CUpti_CallbackDomain domain, std::uint32_t id) {
  static const Names driver{
#include "driver_call_names.inc"
  };
  static const Names runtime{
#include "runtime_call_names.inc"
  };
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) return "resource";
  const char* newer = newer_call(domain, id);
  return newer != nullptr ? newer
                          : name_in(domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver : runtime, id);
}

bool refuses(CUpti_CallbackDomain domain, std::uint32_t id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && newer_call(domain, id) != nullptr &&
      fake::setting("FAKE_CUDA_VERSION", 13000) <= 13000)
    return true;
  const char* prefix = std::getenv("FAKE_CUPTI_REFUSES");
  const char* name = call_name(domain, id);
  return prefix != nullptr && name != nullptr && std::string_view(name).starts_with(prefix);
}

bool is_unfit() {
  Dl_info self{};
  return dladdr(&hooks, &self) != 0 && std::strstr(self.dli_fname, "/unfit/") != nullptr;
}

}  // namespace

extern "C" {

CUptiResult cuptiGetVersion(std::uint32_t* number) { return answer(number, version()); }
CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  return answer(text, "CUPTI_ERROR_FAKE");
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* user_data) {
  if (is_unfit()) return CUPTI_ERROR_INVALID_DEVICE;
  if (state().callback != nullptr || std::getenv("FAKE_CUPTI_HOLDER") != nullptr) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  state().user_data = user_data;
  state().callback = callback;
  fake::gpu().tool = &hooks;
  return answer(subscriber, reinterpret_cast<CUpti_SubscriberHandle>(&state()));
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                              void* user_data, CUpti_SubscriberParams* names) {
  if (const char* holder = std::getenv("FAKE_CUPTI_HOLDER")) {
    std::snprintf(names->oldSubscriberName, names->oldSubscriberSize, "%s", holder);
  }
  return cuptiSubscribe(subscriber, callback, user_data);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  state().callback = nullptr;
  for (auto& domain : state().enabled_callbacks) std::fill(domain.begin(), domain.end(), false);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (refuses(domain, id)) return CUPTI_ERROR_INVALID_PARAMETER;
  state().enabled_callbacks.at(domain).at(id) = enable != 0;
  state().switched_off.at(domain).at(id) = enable == 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(std::uint32_t enable, CUpti_SubscriberHandle,
                              CUpti_CallbackDomain domain) {
  for (std::atomic<bool>& enabled : state().enabled_callbacks.at(domain)) enabled = enable != 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  state().clock = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  static std::once_flag started;
  std::call_once(started, [] {
    if (const char* delay = std::getenv("FAKE_CUPTI_START_MS"))
      std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(delay)));
  });
  const char* known =
      std::getenv("FAKE_CUPTI_NAMELESS") == nullptr ? call_name(domain, id) : nullptr;
  return known != nullptr ? answer(name, known) : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetContextId(CUcontext context, std::uint32_t* id) {
  return answer(id, context->id);
}
CUptiResult cuptiGetDeviceId(CUcontext context, std::uint32_t* id) {
  return answer(id, context->device);
}
CUptiResult cuptiGetStreamIdEx(CUcontext, CUstream stream, std::uint8_t, std::uint32_t* id) {
  return answer(id, fake::stream_id(reinterpret_cast<std::uint64_t>(stream)));
}
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  return answer(id, reinterpret_cast<std::uint64_t>(node));
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (!state().enabled_kinds.at(kind).exchange(true) && kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
    state().first_whole_node = fake::gpu().last_handle.load();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  state().enabled_kinds.at(kind) = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, std::size_t*, void*) {
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  state().request = request;
  state().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  deliver((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0, delivery_lag_ns);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t size,
                                       CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr ? buffer
                                          : reinterpret_cast<std::uint8_t*>(*record) +
                                                size_of_record((*record)->kind);
  if (next >= buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return answer(record, reinterpret_cast<CUpti_Activity*>(next));
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, std::uint32_t, std::size_t* dropped) {
  static std::atomic<int> unread = fake::setting("FAKE_CUPTI_DROPPED", 0);
  return answer(dropped, unread.exchange(0));
}
}
