// A process's recording. It lasts while it has any output, and its worker moves events to the
// outputs every 100 ms.
#pragma once

#include <memory>
#include <vector>

#include "base/worker.hpp"
#include "model/record_options.hpp"
#include "record/compile/compile_watcher.hpp"
#include "record/core/gate.hpp"
#include "record/core/output.hpp"

namespace warpsight::record {

/// Never destroy one: the program's threads can be inside its callbacks at any time, even at exit.
/// Calls of `attach` and `detach` must not overlap.
class Engine {
 public:
  /// `on_late_attach` is as for Gate.
  Engine(Journal& journal, std::function<void(Tracer&)> on_late_attach);

  /// The first output starts the recording. Throws Error where CUPTI is needed and cannot be had.
  /// With `waits`, a trace has no back end until `choose_backend`.
  void attach(const std::shared_ptr<Output>& output, const model::RecordOptions& options,
              bool waits);
  /// Traces, unless that would cost the program its core dumps or its own profiler. Where neither
  /// back end starts, the recording ends with the reason. It must not overlap with `attach`.
  void choose_backend(std::string_view core_dump_call);
  [[nodiscard]] bool is_waiting() const { return gate_.is_waiting(); }
  /// The last output's going ends it.
  void detach(const Output* output);
  /// Ends an output of a program that may be busy. If it is the only one, all that can be is taken
  /// out of the program: CUPTI, the redirects and the threads.
  void leave(Output& output);
  [[nodiscard]] bool is_recording() const { return attached_ > 0; }
  [[nodiscard]] std::uint64_t steps_ended() const { return gate_.steps_ended(); }
  void flush();
  /// Null where CUPTI is not attached.
  [[nodiscard]] Tracer* tracer() const { return gate_.tracer(); }

  /// Writes what is left and the end marks, waiting only so long for a stuck disk or driver.
  void finish_at_exit();
  /// The same before `_exit`. It is safe in a signal handler, since it only raises a flag and
  /// waits.
  void finish_at_raw_exit(std::optional<int> status) noexcept;
  /// In a forked child, which has no worker and must not call CUPTI.
  void abandon();

  [[nodiscard]] bool is_sampled() const { return sampled_; }

 private:
  void start(model::RecordOptions options, bool waits);
  void start_backend(std::string_view core_dump_call);
  void sample_instead(model::GapKind reason, std::string_view detail);
  void release(Tracer* tracer, bool may_detach = false);

  // These run on the worker.
  bool tick(bool may_wait);
  void deliver(bool forced);
  void deliver(Tracer* tracer, bool all);
  void save_journal();
  void drain_cupti();
  void detach_from_busy(Tracer& tracer);
  void serve_raw_exit();
  void write(const model::Batch& batch);
  void finish_outputs();
  void describe_devices(model::Batch& batch);
  void check_hooks();

  Journal* journal_;
  std::atomic<int> saves_ = 0;
  Origins origins_;
  CompileWatcher compiler_{*journal_, [this] { return origins_.locate().stack; }};
  CallLogs logs_{journal_, &origins_};
  Gate gate_;
  std::atomic<std::size_t> attached_ = 0;
  std::atomic<bool> sampled_ = false;
  std::atomic<bool> exited_ = false;
  enum class RawExit : std::uint8_t { no, asked, served };
  std::atomic<RawExit> raw_exit_ = RawExit::no;
  std::optional<int> raw_exit_status_;

  // The worker's own.
  std::vector<std::shared_ptr<Output>> outputs_;
  model::Batch batch_;
  std::vector<model::StepEnd> step_ends_;
  int quiet_ticks_ = 0;
  /// All kernels that were launched before the latest draining had ended by its end.
  bool drained_ = false;
  bool owes_window_ = false;
  bool tracer_described_ = false;
  bool devices_described_ = false;
  int device_count_ = 0;

  Worker worker_;
  /// Apart from the worker, which can wait for a disk.
  Worker heartbeat_;
};

}  // namespace warpsight::record
