// Owns the recording's Mode and its two back ends. It turns tracing on and off for a pause, a
// window or a profiler that needs it on and, in a sampled process, attaches CUPTI only for that
// time.
#pragma once

#include <atomic>
#include <mutex>

#include "record/core/window_plan.hpp"
#include "record/cupti/tracer.hpp"
#include "record/sampler/sampler.hpp"

namespace warpsight::record {

inline constexpr const char* core_dumps_refusal =
    "CUPTI would turn off the CUDA core dumps that the program asks for.";

/// Never destroy one.
class Gate {
 public:
  struct Callbacks {
    /// CUPTI has been attached for the first time, though not when the recording began.
    std::function<void(Tracer&)> on_late_attach;
    /// Must have the worker take in the records that are still out, then call `withdraw_tracer`,
    /// and wait for that.
    std::function<void()> drain;
  };

  Gate(CallLogs& logs, Callbacks callbacks);

  /// For a new recording. Throws Error where it needs CUPTI, or the driver lacks a function.
  /// A trace that `waits` has no back end until one of the next two is called.
  void open(const model::RecordOptions& options, bool waits);
  /// These throw as `open` does, and the wait then goes on.
  void begin_tracing();
  void begin_sampling();
  [[nodiscard]] bool is_waiting() const { return waiting_ && !shut_; }
  /// Unlike `is_waiting`, it stays true once the gate is shut.
  [[nodiscard]] bool lacks_backend() const { return waiting_ && sampler_ == nullptr; }
  /// After `open`. No window opens, for this reason.
  void refuse_windows(std::string reason);
  /// With a request that was made before the recording began.
  void begin_with(const capture::Request& request);
  /// Nothing is switched or heard any more. It returns the tracer, if CUPTI is attached. It is safe
  /// in a forked child.
  Tracer* shut();
  /// Takes in the records that are still out, with CUPTI left tracing until it is detached.
  void wind_down();
  /// Of the optimizer or of the program's own ranges, since `open`.
  [[nodiscard]] std::uint64_t steps_ended() const { return steps_ended_; }
  /// Null while the worker must leave CUPTI alone.
  [[nodiscard]] Tracer* tracer() const { return withdrawn_ ? nullptr : taken_.load(); }
  void withdraw_tracer() { withdrawn_ = stopped_.load(); }
  /// Null unless the process is sampled.
  [[nodiscard]] Sampler* sampler() const { return sampler_; }

  /// Tracing is on while there are more calls with true than with false, whatever else is asked.
  void hold(bool on);
  /// As `hold(true)`, and it attaches CUPTI. Throws Error where that cannot be done.
  void hold_for_recorder();

  // These are for the worker.
  void obey(const capture::Request& request);
  /// Whether a window is open, or is to open.
  bool has_window() {
    const std::scoped_lock lock(mutex_);
    return plan_.state() != WindowPlan::State::idle;
  }
  /// Takes the steps that have ended since the last call.
  void tick(std::span<const model::StepEnd> ends);
  /// Ends tracing's lingering, if it can, after a delivery that began at the given time.
  void settle(std::int64_t delivered_until);
  /// Detaches CUPTI if no window needs it. `deliver_all` must take in all of its records.
  void detach_if_unused(const std::function<void()>& deliver_all);

 private:
  void start_sampler();
  void take_cupti();
  void take_cupti_late();
  /// Returns false if the GPUs did not fall idle. Throws Error where CUPTI cannot be had.
  bool attach(std::chrono::milliseconds patience);
  void attach_for_window();
  /// How long the next try may wait for the GPUs. Empty once there have been too many.
  std::optional<std::chrono::milliseconds> next_patience();
  void end_step();
  void follow(bool on);
  /// These two are as in Tracer::Requests.
  bool stop(std::string_view call);
  void restart();
  /// These need the lock to be held.
  void start_plan();
  [[nodiscard]] bool needs_cupti() const;
  [[nodiscard]] Mode wanted_mode() const;
  void take_request(const capture::Request& request);
  void follow_plan(std::chrono::milliseconds grace);
  void apply(std::chrono::milliseconds grace);
  void end_lingering(ReplayGuard& replays);

  CallLogs* logs_;
  Journal* journal_;
  Callbacks callbacks_;
  model::RecordOptions options_;

  std::atomic<Sampler*> sampler_ = nullptr;
  std::atomic<Tracer*> taken_ = nullptr;
  std::atomic<bool> waiting_ = false;
  std::atomic<bool> shut_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> withdrawn_ = false;
  std::atomic<bool> awaits_steps_ = false;
  std::atomic<std::uint64_t> steps_ended_ = 0;
  // These two are the worker's own.
  int failed_standstills_ = 0;
  /// CUPTI is never to be detached.
  bool stays_ = false;

  std::mutex attach_mutex_;  // It is taken before the other, and guards these three.
  Tracer* made_ = nullptr;
  bool has_attached_ = false;
  std::string refusal_;

  std::mutex mutex_;  // Guards the rest.
  WindowPlan plan_;
  bool in_window_ = false;
  bool wants_tracing_ = true;
  bool wants_following_ = false;
  int holds_ = 0;
};

}  // namespace warpsight::record
