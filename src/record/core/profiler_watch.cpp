#include "record/core/profiler_watch.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "driver/cupti_search.hpp"
#include "driver/shared_library.hpp"
#include "record/cupti/guest/guest_calls.hpp"
#include "record/loader/interposer.hpp"

namespace warpsight::record {
namespace {

std::atomic<bool> watches_for_profiler = false;
std::atomic<bool> profiler_waits = false;

// It gives up at last, since its thread may hold a lock that leaving needs.
void wait_until_left() {
  profiler_waits = true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (watches_for_profiler && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// A profiler that has run before has looked up its functions already.
std::map<void*, void*> begin_watching() {
  profiler_waits = false;
  watches_for_profiler = true;
  expect_guests(wait_until_left);
  interpose({is_cupti_function, cupti_replacement, cupti_replacement});
  std::map<void*, void*> stand_ins;
  const auto path = driver::loaded_cupti();
  if (!path) return stand_ins;
  const driver::SharedLibrary cupti(*path);
  for (const char* symbol : {"cuptiSubscribe", "cuptiSubscribe_v2", "cuptiActivityEnable",
                             "cuptiActivityRegisterCallbacks"}) {
    if (void* function = cupti.optional(symbol).address)
      stand_ins[function] = cupti_replacement(symbol);
  }
  return stand_ins;
}

}  // namespace

ProfilerWatch::ProfilerWatch() : swap_(begin_watching()) {}

ProfilerWatch::~ProfilerWatch() {
  withdraw_interposition();
  expect_guests(nullptr);
  watches_for_profiler = false;
}

bool ProfilerWatch::has_seen_one() { return profiler_waits; }

}  // namespace warpsight::record
