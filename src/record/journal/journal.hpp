// Where the program's threads leave events for the worker.
//
// One lock guards it. The driver already serialises launches, so per-thread queues would gain
// little, and one order across threads is what makes inherited ranges and memory peaks exact.
// Nobody holds the lock across a call into CUDA, CUPTI or the file system.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "base/host.hpp"
#include "model/events.hpp"
#include "model/range_tracker.hpp"
#include "model/step_counter.hpp"
#include "record/journal/collective_tracker.hpp"
#include "record/journal/mode.hpp"
#include "record/journal/stop_detector.hpp"
#include "record/support/spinning_mutex.hpp"

namespace warpsight::record {

class Journal {
 public:
  Journal();

  model::Dictionary& dictionary() { return dictionary_; }

  /// Each of these fills in the calling thread's site.
  void add(model::Launch launch, std::optional<NcclKernel> nccl = std::nullopt);
  void add(model::Failure failure);
  void add(model::Call call);

  /// For a sampled launch of NCCL's, which gets its site. Returns the row of its collective.
  std::optional<model::Collective> match(model::Launch& launch, NcclKernel nccl);

  /// Fills in its site, from `caller` and the ranges that its thread is in.
  void add(model::HostSample sample, model::Caller caller);
  void add(const model::ThreadSample& sample);

  void add(const model::MemoryChange& change);
  void add(const model::GraphNode& node);
  void add(const model::KernelCode& code);
  void add(const model::EventWait& wait);
  void add(model::Correlation correlation, model::NodeId node, const model::Arguments& arguments);
  void add(const model::HeapLog& tensors);
  void add(const model::Payload& payload);
  /// Gives it its sequence number, even in a pause, and its thread's site. One on a GPU then awaits
  /// its kernels.
  model::Collective begin(model::Collective call);
  /// For one on the host.
  void end(model::Collective call);
  void size_communicator(model::NameId communicator, std::uint32_t ranks);
  /// As for CollectiveTracker.
  void expect_communicator(std::uint32_t ranks);
  void add(const model::SourceFile& file);
  void add(const model::SourceLoop& loop);
  void add(const model::Translation& translation);
  void note(model::NoteKind kind, std::int64_t value, std::string_view text = {});
  void remark(model::GapKind kind, std::string_view detail = {});
  void count_dropped() noexcept { ++dropped_; }
  /// Notes a gap, unless the same one was noted before.
  void gap_once(model::GapKind kind, std::string_view detail = {});

  /// Says where the calling thread is, but for its range, until it is said again.
  static void set_origin(const model::Site& origin);
  /// Sets the origin outside a CUDA call, unless recording is paused.
  void locate_this_thread();
  /// Before any recording.
  void locate_with(std::function<model::Site()> locate) { locate_ = std::move(locate); }
  model::SiteId current_site();
  model::RangeTracker::Current current_range();
  /// It counts the changes of the mode and of any thread's ranges, and the calls of `touch`.
  [[nodiscard]] const std::atomic<std::uint32_t>& changes() const { return changes_; }
  void touch() { ++changes_; }
  /// Interns a name of the program's own making, of which there can be any number.
  model::NameId range_name(std::string_view text);
  int push_range(model::NameId domain, model::NameId name);
  /// Returns the level of the range that it closed, or -1.
  int pop_range(model::NameId domain);
  std::uint64_t start_range(model::NameId domain, model::NameId name);
  /// `caller` is as for StepCounter.
  void end_range(std::uint64_t handle, model::StackId caller = {});
  void mark(model::NameId domain, model::NameId name);
  void end_thread();

  /// Ranges are followed at all times, but are written down only in between these.
  void open(Mode mode);
  void close();
  /// Makes a recording that was opened for tracing a sampled one, before its first call.
  void turn_to_sampling() {
    if (mode() == Mode::paused) set_mode(Mode::tracing);
    sampled_ = counts_steps_ = true;
    mode_ = Mode::sampling;
    note(model::NoteKind::sampled, 0);
  }

  /// Ranges that lie wholly in a pause are followed but not written down, and nor should calls be.
  /// In a sampled recording, to begin tracing is to open a window for `reason`.
  void set_mode(Mode mode, model::WindowReason reason = {});
  /// As a pause, but for the end of a recording, which misses nothing by it.
  void stop_tracing() {
    const std::scoped_lock lock(mutex_);
    recorded_until_ = now_ns();
    mode_ = Mode::paused;
    touch();
  }
  [[nodiscard]] Mode mode() const { return mode_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_tracing() const { return mode() == Mode::tracing; }
  [[nodiscard]] bool is_sampled_recording() const { return sampled_; }
  /// While this is on, a pause is noted as one in which the program had CUPTI for itself.
  void set_handed_over(bool on) { handed_over_ = on; }
  /// One of `model::pause_for`.
  [[nodiscard]] std::int64_t pause_reason() const;
  /// Each untraced step that this is on in, if only for a moment, counts as partly traced.
  void set_disturbed(bool disturbed);
  /// Whether a profiler in the program gets its share of CUPTI, or has it to itself.
  void set_admits_profilers() { admits_profilers_ = true; }
  [[nodiscard]] bool admits_profilers() const { return admits_profilers_; }

  /// Another profiler is in the process, or has been.
  void see_other_profiler() { has_other_profiler_ = true; }
  [[nodiscard]] bool has_other_profiler() const { return has_other_profiler_; }

  /// Steps are counted only in a sampled recording, or after a pause or this call.
  void count_steps() { counts_steps_ = true; }
  [[nodiscard]] bool counts_steps() const { return counts_steps_; }
  /// Before any recording. It is called on the thread that ends each.
  void tell_steps_to(std::function<void()> on_step) { on_step_ = std::move(on_step); }

  /// For what the program may die of. It waits a short while for the journal to be written.
  void save_now() const { save_(); }
  /// Before any recording.
  void save_with(std::function<void()> save) { save_ = std::move(save); }

  /// For a thread that does nothing else, every StopDetector::beat_period. False once it is closed.
  bool beat();

  /// Swaps what was added with the empty `batch`.
  void take(model::Batch& batch);

 private:
  template <class Event>
  void append(std::vector<Event>& table, const Event& event);
  template <class Event>
  void lock_and_append(std::vector<Event>& table, const Event& event);
  model::SiteId site_in(model::PathId range);
  void append_range(const std::optional<model::Range>& range);
  /// Returns whether it ended a step.
  bool close_range(const std::optional<model::Range>& range, model::StackId caller);
  [[nodiscard]] bool is_recording() const { return open_ && mode() != Mode::paused; }
  void close_window(std::int64_t time);
  /// The process ran at `time`. A stop is so noted before any event that follows it.
  void see_running(std::int64_t time);

  // Every sampled launch reads these two.
  alignas(64) std::atomic<Mode> mode_ = Mode::tracing;
  std::atomic<std::uint32_t> changes_ = 0;

  alignas(64) model::Dictionary dictionary_;
  std::function<void()> save_ = [] {};
  std::function<model::Site()> locate_ = [] { return model::Site(); };
  SpinningMutex mutex_;
  model::RangeTracker ranges_;
  model::Batch pending_;
  model::SiteCache sites_;
  struct RecentName {
    std::string text;
    model::NameId id{};
  };
  std::array<std::atomic<const RecentName*>, 32> recent_range_names_{};
  std::map<model::NameId, RecentName> remembered_names_;
  CollectiveTracker collectives_{dictionary_};
  StopDetector stops_;
  std::vector<model::GapKind> noted_;
  std::atomic<std::int64_t> dropped_ = 0;
  /// The start of the pause, if there is one. A range that began later is left out.
  std::int64_t recorded_until_ = model::end_of_time;
  std::atomic<bool> open_ = false;

  std::atomic<bool> sampled_ = false;
  std::atomic<bool> admits_profilers_ = false;
  std::atomic<bool> has_other_profiler_ = false;
  std::atomic<bool> handed_over_ = false;
  std::atomic<bool> counts_steps_ = false;
  std::function<void()> on_step_ = [] {};
  model::StepCounter steps_{dictionary_};
  std::int64_t last_step_end_ = 0;
  std::int64_t last_switch_ = 0;
  bool disturbed_ = false;
  model::Window window_;
};

/// The system's id for the calling thread.
model::ThreadId this_thread();
/// To be called in a forked child, whose thread has a new id.
void forget_this_thread();

}  // namespace warpsight::record
