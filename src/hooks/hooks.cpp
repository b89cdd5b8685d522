// The library that `warpsight run` preloads. It puts a jump between the program and each of the
// driver's functions in driver_calls.inc, which the recorder can later point at a hook.
//
// The CUDA runtime takes the driver's addresses before it starts CUDA, and so before the recorder
// is loaded. It gets them from dlsym and cuGetProcAddress, whose answers are replaced here. An
// answer is replaced only if it is the driver's own function, so its parameters are known, and
// another library that stands in front of the driver stays in front of us.
//
// dlsym is called before any constructor has run, so all data here is constant or starts as zero.
#include "hooks/hooks.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>

#include "hooks/jumps.hpp"

#define TWINS(name, suffix) HOOK(name) HOOK(name##suffix)
// The first three are handled here, and the others are only announced.
#define OWN_HOOKS              \
  HOOK(cuInit)                 \
  HOOK(cuGetProcAddress)       \
  HOOK(cuGetProcAddress_v2)    \
  HOOK(cuModuleGetLoadingMode) \
  HOOK(cuCtxCreate) HOOK(cuGreenCtxCreate) HOOK(cuDevicePrimaryCtxSetFlags)

extern "C" {

/// A call goes from the exported function to `linked`, which is `entry` unless a library that was
/// preloaded after this one has that function too. From `entry` it goes to `target`.
struct WarpsightRoute {
  std::atomic<void*> linked;
  std::atomic<void*> target;
};

#define HOOK(name)                                             \
  [[gnu::visibility("hidden")]] void warpsight_entry_##name(); \
  [[gnu::visibility("hidden")]] extern WarpsightRoute warpsight_route_##name;
OWN_HOOKS
#include "hooks/driver_calls.inc"
#undef HOOK

[[gnu::visibility("hidden"), gnu::used]] WarpsightLookup warpsight_look_up(void* handle,
                                                                           const char* symbol);
}

#define HOOK(name)                                                                            \
  asm(WARPSIGHT_FUNCTION(#name, WARPSIGHT_JUMP("warpsight_route_" #name)) WARPSIGHT_FUNCTION( \
      "warpsight_entry_" #name,                                                               \
      WARPSIGHT_JUMP("warpsight_route_" #name "+8")) ".hidden warpsight_entry_" #name         \
                                                     "\n .pushsection .data\n .p2align 4\n"   \
                                                     "warpsight_route_" #name                 \
                                                     ": .quad warpsight_first_" #name         \
                                                     ", 0\n .popsection");
OWN_HOOKS
#include "hooks/driver_calls.inc"
#undef HOOK

// Another stand-in for dlsym finds the next one by its version, so ours has the C library's.
// Neither is the default, which hides both from musl. That has no dlvsym, and runs no CUDA.
#pragma weak dlvsym
#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif
asm(WARPSIGHT_DLSYM("warpsight_dlsym", "warpsight_look_up")
    ".globl warpsight_old_dlsym\n .set warpsight_old_dlsym, warpsight_dlsym\n"
    ".symver warpsight_old_dlsym, dlsym@" FIRST_VERSION "\n"
    ".symver warpsight_dlsym, dlsym@GLIBC_2.34");

namespace warpsight::hooks {
namespace {

using Dlsym = void* (*)(void*, const char*);

constexpr int not_initialized = 3;  // As a CUresult.

struct Function {
  const char* name;
  WarpsightRoute* route;
  void (*entry)();
};

#define HOOK(name) Function{#name, &warpsight_route_##name, warpsight_entry_##name},
constexpr auto functions = std::to_array<Function>({OWN_HOOKS
#include "hooks/driver_calls.inc"
});
#undef HOOK
enum OwnHook : std::uint8_t { init, find, find_v2, first_announced };
using Word = std::uintptr_t;

std::array<std::atomic<void*>, functions.size()> originals{};
std::atomic<bool> has_found_driver = false;
std::atomic<bool> bypassed = false;
std::atomic<int> calls_of_init = 0;
std::atomic<WarpsightListener> listener = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local void* recorders_slot = nullptr;

Dlsym libc_dlsym() {
  static std::atomic<void*> known = nullptr;
  if (known == nullptr) known = dlvsym(RTLD_NEXT, "dlsym", FIRST_VERSION);
  return reinterpret_cast<Dlsym>(known.load());
}

// That of a library that was preloaded after this one, or else the C library's.
Dlsym next_dlsym() {
  static std::atomic<void*> known = nullptr;
  if (known == nullptr) known = libc_dlsym()(RTLD_NEXT, "dlsym");
  return reinterpret_cast<Dlsym>(known.load());
}

std::size_t index_of(const char* symbol) {
  std::size_t index = 0;
  while (index < functions.size() && std::strcmp(functions[index].name, symbol) != 0) ++index;
  return index;
}

void* entry_for(void* found) {
  for (std::size_t index = 0; found != nullptr && index < functions.size(); ++index) {
    if (originals[index] == found) return reinterpret_cast<void*>(functions[index].entry);
  }
  return found;
}

bool is_own(const void* address, Dl_info& own) {
  Dl_info other{};
  return dladdr(&originals, &own) != 0 && dladdr(address, &other) != 0 &&
         own.dli_fbase == other.dli_fbase;
}

// The driver does this, unless another tool has its variable or a whole node is recorded. Both are
// only sampled.
void start_recorder() {
  const bool is_sampled =
      std::getenv("WARPSIGHT_STANDBY") != nullptr || std::getenv("WARPSIGHT_NODE") != nullptr;
  const char* injected = std::getenv("CUDA_INJECTION64_PATH");
  if (!is_sampled || (injected != nullptr && std::strstr(injected, "libwarpsight_") != nullptr))
    return;
  Dl_info own{};
  std::array<char, PATH_MAX> path{};
  if (!is_own(&originals, own)) return;
  const char* slash = std::strrchr(own.dli_fname, '/');
  const int folder = slash != nullptr ? static_cast<int>(slash + 1 - own.dli_fname) : 0;
  std::ignore = std::snprintf(path.data(), path.size(), "%.*slibwarpsight_recorder.so", folder,
                              own.dli_fname);
  void* recorder = dlopen(path.data(), RTLD_NOW);
  void* start = recorder != nullptr ? libc_dlsym()(recorder, "InitializeInjection") : nullptr;
  if (start != nullptr) reinterpret_cast<int (*)()>(start)();
}

int on_init(unsigned flags) {
  static std::atomic<bool> has_started = false;
  ++calls_of_init;
  const int result = reinterpret_cast<decltype(&on_init)>(originals[init].load())(flags);
  --calls_of_init;
  if (result != 0 || has_started) return result;
  start_recorder();
  has_started = true;
  return result;
}

template <OwnHook Version, class... Rest>
int on_find(const char* symbol, void** function, int version, std::uint64_t flags, Rest... rest) {
  const auto original =
      reinterpret_cast<decltype(&on_find<Version, Rest...>)>(originals[Version].load());
  const int result = original(symbol, function, version, flags, rest...);
  if (result == 0 && function != nullptr) *function = entry_for(*function);
  return result;
}

// Threads that come here together all store the same.
bool find_driver() {
  if (has_found_driver) return true;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const std::array own{reinterpret_cast<void*>(on_init), reinterpret_cast<void*>(on_find<find>),
                       reinterpret_cast<void*>(on_find<find_v2, void*>)};
  for (std::size_t index = 0; index < functions.size(); ++index) {
    void* original = originals[index] = libc_dlsym()(driver, functions[index].name);
    void* unset = nullptr;
    functions[index].route->target.compare_exchange_strong(
        unset, index < own.size() ? own[index] : original);
  }
  has_found_driver = true;
  return true;
}

void note_bypass() {
  bypassed = true;
  if (const WarpsightListener listen = listener) listen("", nullptr);
}

[[gnu::noinline]] void* link(WarpsightRoute* route) {
  std::size_t index = 0;
  while (functions[index].route != route) ++index;
  const bool has_driver = find_driver() && originals[index] != nullptr;
  void* next = libc_dlsym()(RTLD_NEXT, functions[index].name);
  if (has_driver && (next == nullptr || next == originals[index])) {
    next = reinterpret_cast<void*>(functions[index].entry);
  } else if (has_driver) {
    note_bypass();
  }
  if (next != nullptr) route->linked = next;
  return next;
}

// No hooked function has more parameters, or any but words. Those that it lacks are not looked at.
template <class... Words>
int on_first_call(WarpsightRoute* route, Words... words) {
  const auto next = reinterpret_cast<int (*)(Words...)>(link(route));
  return next != nullptr ? next(words...) : not_initialized;
}

[[gnu::noinline]] void* announce(std::size_t index, void* announcer, const Word* arguments) {
  if (const WarpsightListener listen = listener) listen(functions[index].name, arguments);
  void* target = functions[index].route->target;
  return target != announcer ? target : originals[index].load();
}

template <std::size_t Index>
int on_announced_call(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,
                      Word j, Word k) {
  const std::array arguments{a, b, c, d};
  void* next = announce(Index, reinterpret_cast<void*>(on_announced_call<Index>), arguments.data());
  return reinterpret_cast<decltype(&on_announced_call<Index>)>(next)(a, b, c, d, e, f, g, h, i, j,
                                                                     k);
}

template <std::size_t... Indices>
constexpr auto announcers_for(std::index_sequence<Indices...>) {
  return std::array{&on_announced_call<Indices>...};
}

bool announce_calls(WarpsightListener to) {
  static constexpr auto announcers = announcers_for(std::make_index_sequence<functions.size()>());
  if (to != nullptr && (calls_of_init == 0 || bypassed)) return false;
  listener = to;
  for (std::size_t index = first_announced; index < functions.size(); ++index) {
    void* before = originals[index];
    void* after = reinterpret_cast<void*>(announcers[index]);
    if (to == nullptr) std::swap(before, after);
    functions[index].route->target.compare_exchange_strong(before, after);
  }
  return true;
}

void* original_of(const char* symbol) {
  const std::size_t index = index_of(symbol);
  return index < functions.size() && find_driver() ? originals[index].load() : nullptr;
}

void redirect(const char* symbol, void* hook) {
  if (void* original = original_of(symbol))
    functions[index_of(symbol)].route->target = hook != nullptr ? hook : original;
}

std::ptrdiff_t thread_slot() {
  return reinterpret_cast<char*>(&recorders_slot) - static_cast<char*>(__builtin_thread_pointer());
}

}  // namespace
}  // namespace warpsight::hooks

extern "C" {

using warpsight::hooks::Word;
#define HOOK(name)                                                                                 \
  [[gnu::used]] int warpsight_first_##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, \
                                           Word h, Word i, Word j, Word k) {                       \
    return warpsight::hooks::on_first_call(&warpsight_route_##name, a, b, c, d, e, f, g, h, i, j,  \
                                           k);                                                     \
  }
OWN_HOOKS
#include "hooks/driver_calls.inc"
#undef HOOK

[[gnu::visibility("default")]] extern const WarpsightHooksV1 warpsight_hooks_v1{
    warpsight::hooks::original_of, warpsight::hooks::redirect, warpsight::hooks::thread_slot,
    [] { return warpsight::hooks::bypassed.load(); }, warpsight::hooks::announce_calls};

// AddressSanitizer ends a program that has any library loaded before it, unless it is told this.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl*)
[[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

WarpsightLookup warpsight_look_up(void* handle, const char* symbol) {
  using namespace warpsight::hooks;
  const Dlsym next = next_dlsym();
  const bool is_listed = symbol != nullptr && std::strncmp(symbol, "cu", 2) == 0 &&
                         index_of(symbol) < functions.size();
  if (!is_listed || handle == RTLD_NEXT) return {nullptr, reinterpret_cast<void*>(next)};
  // A program that probes for a function must not find ours where the driver has none.
  const bool exists = original_of(symbol) != nullptr;
  void* plainly_found = next != libc_dlsym() ? libc_dlsym()(handle, symbol) : nullptr;
  void* found = next(handle, symbol);
  if (plainly_found != nullptr && plainly_found != found) note_bypass();
  if (Dl_info own{}; !exists && is_own(found, own)) return {next(RTLD_NEXT, symbol), nullptr};
  return {entry_for(found), nullptr};
}
}
