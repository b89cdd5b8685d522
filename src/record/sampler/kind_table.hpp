// The kinds of call that the program makes. A kind is described once, when it is first met. After
// that a call finds its kind by a hash of what it asks for and of its stack's fingerprint.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "record/origins/origins.hpp"
#include "record/sampler/kind_hint.hpp"
#include "record/sampler/request.hpp"
#include "record/support/key_cache.hpp"

namespace warpsight::record {

struct Kind {
  model::CallKind call;
  /// A hash of its thread's own stack, its kernel and the two calls before it, but of no size.
  std::uint64_t code = 0;
  CUcontext context = nullptr;
  bool records_event = false;
  bool is_collective = false;
  /// How many more of its calls are to be timed at once.
  std::atomic<std::uint8_t> first_timings = 0;
  /// Its kernel may not be loaded yet, and loading can wait for the GPU.
  std::atomic<bool> is_first_launch = false;
  /// One of its launches has waited for its own gate.
  std::atomic<bool> blocks = false;
};

/// Safe across threads.
class KindTable {
 public:
  /// Past half of this many, all kinds are described anew, and their ids are used again.
  static constexpr std::size_t capacity = std::size_t{1} << (8 * sizeof(KindId));

  struct Added {
    KindId id = 0;
    bool is_new = false;
    bool has_new_code = false;
  };

  KindTable(const DriverFunctions& driver, Journal& journal, Origins& origins);

  [[nodiscard]] std::optional<KindId> find(std::uint64_t key) const { return cache_.find(key); }
  /// On the thread that makes the call. Empty if the worker has fallen too far behind.
  std::optional<Added> add(std::uint64_t key, const Request& request, CUcontext current,
                           std::uint64_t trail);
  Kind& operator[](KindId id) { return kinds_.get()[id]; }

  /// Has each key checked again, since a fingerprint or a handle can come to mean something else.
  void forget_keys();
  /// Has each kind met as a new one.
  void forget_kinds();
  /// It is part of every key.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  /// After code or a context is gone, whose handles can come back.
  void forget_handles();
  /// The worker has read all calls that were logged before it last called this.
  void catch_up();

  [[nodiscard]] ContextIds ids_of(CUcontext context) const;
  /// `call` comes with its device.
  /// Returns its bytes of local memory.
  std::uint32_t describe_kernel(void* kernel, model::CallKind& call) const;
  [[nodiscard]] bool is_collective(const model::CallKind& launch) const;

 private:
  void describe_stream(CUstream stream, Kind& kind) const;

  void next_generation();

  std::atomic<std::uint64_t> generation_ = 0;
  KeyCache<KindId, 4096> cache_;
  /// From calloc, so that a page costs nothing until it is used.
  std::unique_ptr<Kind, void (*)(void*)> kinds_;
  const DriverFunctions* driver_;
  Journal* journal_;
  Origins* origins_;

  std::mutex mutex_;  // Guards the rest. It is not held across a call of the driver.
  std::unordered_map<std::uint64_t, KindId> by_identity_;
  std::unordered_set<std::uint64_t> codes_;
  std::set<std::pair<CUcontext, void*>> launched_;
  std::uint64_t added_ = 0;
  std::array<std::uint64_t, 2> added_at_catch_ups_{};
};

}  // namespace warpsight::record
