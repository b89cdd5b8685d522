// Brings the GPUs to rest, so that CUPTI can be attached or detached.
//
// CUPTI holds up all launches until the GPU is idle, which is for ever if a kernel waits for one of
// them. So the hooks hold launches first, and let them through one at a time while it is busy.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>

#include "base/worker.hpp"
#include "model/ids.hpp"
#include "record/sampler/driver_functions.hpp"

namespace warpsight::record {

/// Never destroy one. Safe across threads.
class Standstill {
 public:
  /// A GPU with a deep queue needs long to fall idle, and a kernel that waits for a later launch
  /// never does. So the first tries are short, and each is twice as long as the last.
  static constexpr std::chrono::milliseconds first_patience{20};

  explicit Standstill(const DriverFunctions& driver) : driver_(&driver) {}

  using Contexts = std::map<CUcontext, model::ContextId>;
  void add_context(CUcontext context, model::ContextId id);
  void forget_context(CUcontext context);
  Contexts contexts();

  /// From this call on, launches must be sent to `pass`.
  void hold();
  /// Ends the hold. Returns false, without running `action`, if `may_wait` says no, or if the GPUs
  /// are still busy after `patience`.
  bool run(std::chrono::milliseconds patience, const std::function<bool()>& may_wait,
           const std::function<void()>& action);
  /// Makes a launch once it may. It gives up waiting at last, since its thread may hold a lock that
  /// CUPTI needs.
  void pass(const std::function<void()>& launch);

  /// For a call that must not meet our wait for the GPU: one that captures, or ends a context.
  void exclude(const std::function<void()>& call);
  /// Ends its thread, unless that still waits for a GPU.
  void retire_helper();

 private:
  void synchronize_all();
  bool falls_idle(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds within);

  const DriverFunctions* driver_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Contexts contexts_;
  bool is_held_ = false;
  bool is_synchronizing_ = false;
  int excluding_ = 0;
  int waiting_ = 0;
  int permits_ = 0;
  int passing_ = 0;
  Worker* helper_ = nullptr;
};

}  // namespace warpsight::record
