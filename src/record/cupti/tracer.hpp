// The back end that traces exactly, through CUPTI, which is loaded when one of these is made.
#pragma once

#include "record/calls/backend.hpp"
#include "record/cupti/activity_buffers.hpp"
#include "record/cupti/activity_kinds.hpp"
#include "record/cupti/activity_records.hpp"
#include "record/cupti/call_watcher.hpp"
#include "record/cupti/guest/guest.hpp"
#include "record/cupti/kernel_codes.hpp"
#include "record/support/own_time.hpp"

namespace warpsight::record {

class Tracer : public Backend {
 public:
  /// What the program can ask of the recording, from any of its threads.
  struct Requests {
    /// For cudaProfilerStop and cudaProfilerStart.
    std::function<void(bool)> set_paused;
    /// Tracing must stay on from a call with true until one with false.
    std::function<void(bool)> hold;
    /// Takes in the records that are still out, and no later ones. The gap names the guest's call.
    /// It returns false if recording has stopped already.
    std::function<bool(std::string_view call)> stop;
    /// Undoes that.
    std::function<void()> restart;
  };

  /// Throws Error where there is no CUPTI.
  Tracer(CallLogs& logs, Requests requests);

  /// Subscribes and starts tracing. Throws Error where CUPTI cannot
  /// be had. Once there is a context, this and `detach` hold up launches until the GPU is idle.
  void take(const model::RecordOptions& options);
  void release();
  /// Why `detach` must not be called. Empty if it may. Launches go on except at a Standstill.
  [[nodiscard]] std::string reason_to_stay(bool launches_go_on = false) const;
  /// Leaves CUPTI as if Warpsight had never used it, so that it costs nothing more.
  void detach();
  /// Asks for records of kernels, copies and memsets, or stops that.
  void trace_work(bool on);
  /// What a new output must know.
  void describe(model::Batch& batch);

  void mute() override { calls_.mute(); }
  void collect(bool all) override { collected_ = buffers_.collect(all); }
  void deliver(model::Batch& batch, const Spill& spill) override;

  /// For each call that a profiler in the program makes.
  void note_guest() { has_guest_ = true; }
  /// Stops tracing for good, for a profiler of the program's that needs what conflicts with it.
  void stop_for_guest(std::string_view call);
  /// Stops recording, and detaches.
  void hand_over(std::string_view call);
  /// After `hand_over`. Does nothing unless CUPTI's new subscriber allows others.
  void join_other_subscriber();

  [[nodiscard]] const driver::Cupti& cupti() const { return *cupti_; }
  [[nodiscard]] const Subscription& subscription() const { return subscription_; }
  [[nodiscard]] bool is_detached() const { return detached_; }
  CallWatcher& calls() { return calls_; }
  ActivityBuffers& buffers() { return buffers_; }
  ActivityKinds& kinds() { return kinds_; }
  Guest& guest() { return guest_; }

 private:
  static void CUPTIAPI on_callback(void* tracer, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data) noexcept;
  void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void subscribe(Subscription::Place place);
  void watch_calls();
  void on_module(std::string_view cubin);
  void trace_migrations();
  void finalize_if_leaving();

  const driver::Cupti* cupti_;
  Journal* journal_;
  Requests requests_;
  model::RecordOptions options_;
  Subscription subscription_;
  ActivityKinds kinds_;
  CallWatcher calls_;
  ActivityBuffers buffers_;
  Guest guest_;
  ActivityDecoder decoder_;
  KernelCodes codes_{journal_->dictionary()};
  OwnTimeMeter own_time_;
  std::vector<ActivityBuffers::Buffer> collected_;
  std::atomic<bool> has_guest_ = false;
  std::atomic<bool> has_graphs_ = false;
  std::atomic<bool> has_stopped_work_ = false;
  std::atomic<int> detachments_ = 0;
  std::atomic<model::NameId> unwatched_ = model::NameId::none;
  std::atomic<bool> detached_ = false;
  std::atomic<bool> leaving_ = false;
  std::atomic<int> finalizing_threads_ = 0;
};

}  // namespace warpsight::record
