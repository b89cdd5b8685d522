// Turns CUPTI's callbacks into events, on the program's own threads.
//
// Both APIs are watched. The driver's calls say what happened, whoever made them. The runtime's say
// what the program asked for and was told, and some (a bad cudaSetDevice) fail without reaching the
// driver. Only a thread's outermost call is logged, and only its failure counts as an error.
//
// No callback is switched off while the recording lasts. A thread that is inside the call just then
// keeps that call's correlation id for good, and its kernels can no longer be told apart.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "model/cuda_errors.hpp"
#include "model/record_options.hpp"
#include "record/core/origins.hpp"
#include "record/cupti/graph_arguments.hpp"
#include "record/cupti/memory_calls.hpp"
#include "record/cupti/replay_guard.hpp"
#include "record/cupti/watch_list.hpp"

namespace warpsight::record {

/// Never destroy one: callbacks can still be running after it has unsubscribed.
class CallWatcher {
 public:
  /// `set_paused` is called for the program's cudaProfilerStart and cudaProfilerStop.
  CallWatcher(const driver::Cupti& cupti, Journal& journal, Origins& origins,
              std::function<void(bool)> set_paused);

  /// Returns the calls that CUPTI will not report, or nothing. Throws Error, naming the tool that
  /// holds CUPTI if one does.
  [[nodiscard]] std::string subscribe(const model::RecordOptions& options);
  /// Makes callbacks return at once. Safe where CUPTI must not be called, as in a forked child.
  void mute() { listening_ = false; }
  void unsubscribe();
  /// Calls are passed over between the windows of standby, so code may have been unloaded unseen.
  void open_window() { arguments_.forget_kernels(); }
  ReplayGuard& replays() { return replays_; }

  void mark_next_call() { mark_ = awaited_mark; }
  /// Whether it is the first call after that, or a later one.
  [[nodiscard]] bool is_since_mark(model::Correlation call) const;

  /// The live graph nodes that were captured at a known site.
  std::vector<model::GraphNode> graph_nodes();

  /// Keeps the calling thread's calls out of the recording.
  static void ignore_this_thread();

 private:
  static constexpr std::int64_t awaited_mark = -1;
  struct Frame;
  static Frame& frame();
  static void CUPTIAPI on_callback(void* watcher, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                   const void* data) noexcept;

  void enter(Frame& frame, CUpti_CallbackDomain domain, CUpti_CallbackId id,
             const CUpti_CallbackData& call);
  void leave(Frame& frame, CUpti_CallbackDomain domain, CUpti_CallbackId id,
             const CUpti_CallbackData& call);
  void enter_driver(Frame& frame, model::CallRole role, CUpti_CallbackId id,
                    const CUpti_CallbackData& call);
  void log_launch(Frame& frame, GpuIds::Context context, CUpti_CallbackId id,
                  const CUpti_CallbackData& call);
  void locate(Frame& frame, model::CallRole role);
  GpuIds::Context context_of(Frame& frame, CUcontext context);
  void leave_driver(Frame& frame, model::CallRole role, CUpti_CallbackId id,
                    const CUpti_CallbackData& call);
  void follow_arguments(Frame& frame, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void log_failure(Frame& frame, CUcontext context, const char* module);
  void on_resource(Frame& frame, CUpti_CallbackId id, const CUpti_ResourceData& resource);
  void on_graph_node(Frame& frame, CUpti_CallbackId id, const CUpti_GraphData& graph);

  const driver::Cupti* cupti_;
  Journal* journal_;
  Origins* origins_;
  std::function<void(bool)> set_paused_;
  WatchList watched_;
  MemoryCalls memory_;
  ArgumentReader arguments_;
  GraphArguments graph_arguments_;
  ReplayGuard replays_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::atomic<bool> listening_ = false;
  std::atomic<bool> all_calls_ = false;
  std::atomic<bool> with_arguments_ = false;
  /// Not on standby, where a node's arguments can change unseen.
  std::atomic<bool> with_graph_arguments_ = false;
  std::atomic<std::int64_t> mark_ = 0;
  /// A thread's frame counts only within one subscription, which can begin or end inside a call.
  std::atomic<std::uint64_t> subscription_ = 0;
  std::atomic<std::uint64_t> handle_epoch_ = 1;

  std::mutex mutex_;  // Guards the rest, which no launch needs.
  model::ErrorFilter errors_;
  std::unordered_map<model::NodeId, model::SiteId> node_sites_;
};

}  // namespace warpsight::record
