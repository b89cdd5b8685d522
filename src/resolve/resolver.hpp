// The one reader of raw events. It says who is who, joins work to the call that asked for it,
// follows live memory and checks for gaps. Every command reads through it, with passes of its own.
//
// It keeps only the work that is in flight, so passes get events as they come. One that needs time
// order holds them in a TimeOrder until `settle`.
#pragma once

#include <memory>
#include <unordered_map>

#include "base/cores.hpp"
#include "model/open_ranges.hpp"
#include "resolve/argument_table.hpp"
#include "resolve/coverage.hpp"
#include "resolve/job.hpp"
#include "resolve/launch_table.hpp"
#include "resolve/pass.hpp"
#include "resolve/places.hpp"
#include "resolve/step_choice.hpp"
#include "resolve/transfer_calls.hpp"
#include "resolve/unknown_work.hpp"

namespace warpsight::resolve {

class Resolver final : public model::Sink {
 public:
  explicit Resolver(model::Dictionary& dictionary)
      : dictionary_(&dictionary),
        roster_(dictionary),
        functions_(dictionary),
        places_(dictionary),
        check_(dictionary) {}
  Resolver(const Resolver&) = delete;

  /// The pass must outlive the reading.
  void add(Pass& pass) { passes_.push_back(&pass); }
  /// Call these before reading.
  void own(const OwnCode& code) { places_.own(code); }
  void choose(const StepChoice& steps) { step_choice_ = steps; }
  void read(const model::Source& source);

  void begin_process(model::ProcessId id, const model::Process& process) override;
  void consume(model::ProcessId id, const model::Batch& batch) override;
  void settle(model::ProcessId id, std::int64_t time) override;
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override;
  void end_host(const std::string& host) override;
  void gap(const model::Gap& gap) override { check_.add(gap); }

  /// These say what is known so far.
  [[nodiscard]] const model::Dictionary& dictionary() const { return *dictionary_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }
  [[nodiscard]] const Places& places() const { return places_; }
  [[nodiscard]] const StepChoice& step_choice() const { return step_choice_; }
  [[nodiscard]] Run run() const;
  [[nodiscard]] Job job() const { return job_of(ended_); }
  [[nodiscard]] Coverage coverage() const;

  /// For the passes' heavy work. Only `read` lends any, so that a live recording starts no threads
  /// that its program's `fork` would leave behind.
  [[nodiscard]] Cores& cores() const { return cores_; }

  /// Of a process that is still being read.
  [[nodiscard]] std::vector<Unfinished> unfinished_of(model::ProcessId id) const {
    return in_flight_.at(id).launches.unfinished(false);
  }

 private:
  struct InFlight {
    LaunchTable launches;
    ArgumentTable arguments;
    TransferCalls transfers;
    model::OpenRanges open_ranges;
    UnknownWorkCauses unknown_work;
  };

  struct Sampled;

  void take(Process& process, const model::Batch& batch);
  /// Returns how many sampled launches are not known to have finished.
  std::uint64_t end_replay(Process& process, bool ended_well);
  void start_events(const Process& process, const model::Batch& batch);
  void meet_devices(Process& process, const model::Batch& batch);
  void join_work(const Process& process, const model::Batch& batch);
  void follow_memory_and_failures(Process& process, const model::Batch& batch);
  void end_gpu(GpuId gpu);

  model::Dictionary* dictionary_;
  Roster roster_;
  Functions functions_;
  Places places_;
  CoverageCheck check_;
  Run run_;
  StepChoice step_choice_;
  std::unordered_map<model::ProcessId, InFlight> in_flight_;
  std::shared_ptr<Sampled> sampled_;  // Null until a process has sampled calls.
  std::vector<const Process*> ended_;
  std::vector<Pass*> passes_;
  mutable Cores cores_;
  Events events_;  // Its tables keep their memory from one batch to the next.
};

}  // namespace warpsight::resolve
