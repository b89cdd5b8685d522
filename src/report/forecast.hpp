// What changes to a program would gain, from a replay of some of its steps.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <span>

#include "report/waste.hpp"

namespace warpsight::report {

/// replay/effects.hpp says what each does to a step.
enum class Change : std::uint8_t {
  no_recorder,
  // Of the host's own work.
  background_loading,
  more_workers,
  background_work,
  background_long_work,
  no_checkpoint,
  no_collection,
  free_gil,
  no_compiling,
  reused_memory,
  // Of waits and launches.
  fewer_waits,
  computed_on_gpu,
  graph,
  jitted,
  fewer_launches,
  queued_launches,
  whole_graph,
  // Of copies and streams.
  pinned_memory,
  asynchronous_copies,
  asynchronous_memsets,
  gathered_copies,
  kept_on_gpu,
  halved_copies,
  overlapped_copies,
  halved_collectives,
  overlapped_collectives,
  own_streams,
  // Of kernels.
  fused_experts,
  fused_elementwise,
  fused_optimizer,
  fused_attention,
  tensor_cores,
  aligned_products,
  channels_last,
  more_blocks,
  // No replay has these two, which act within a kernel.
  prefetched_pages,
  no_spills,
};

/// What the replayed steps show of the preconditions of advice.
struct Habits {
  enum class Repetition : std::uint8_t { exact, shapes_vary, launches_vary };
  Repetition repetition = Repetition::exact;
  /// A good part of the launches is in a mixture of experts.
  bool has_experts = false;
  /// Of waits.
  std::set<Place> inside_model;
  /// The host was mostly on a CPU while it loaded, or during its other long stretches. A thread of
  /// Python would then hold the GIL.
  bool loads_on_cpu = false;
  bool works_on_cpu = false;
};

/// These are parts of the replayed steps' time.
struct Overlap {
  enum Work : std::uint8_t { kernels, collectives, copies };
  enum Reason : std::uint8_t { event, null_stream, other_work, unknown };
  /// By Work: while any of it ran, while it ran beside other work, and while none before it in the
  /// list ran.
  std::array<double, 3> running{};
  std::array<double, 3> beside_other{};
  std::array<double, 3> foremost{};
  /// By Reason: the time for which launched work stood at the front of its stream, summed.
  std::array<double, 4> queued{};

  [[nodiscard]] double most_beside_other() const { return std::ranges::max(beside_other); }
};

/// A change, and the time of the budget that it is for.
struct Remedy {
  Change change{};
  Waste waste{};
  std::uint64_t loss = 0;
};

class ReplayedSteps;

class Forecast {
 public:
  Forecast() = default;
  /// `losses` and `kernels` are of all measured steps, of which `steps` are a few.
  Forecast(std::shared_ptr<const ReplayedSteps> steps, const std::map<Waste, std::uint64_t>& losses,
           std::uint64_t kernels, std::uint64_t total);

  [[nodiscard]] const std::shared_ptr<const ReplayedSteps>& steps() const { return steps_; }
  /// Over all measured steps. Empty where the recorder's cost is not known.
  [[nodiscard]] std::optional<std::uint64_t> recording() const;
  /// What these would save together, in a run with no recorder.
  [[nodiscard]] std::uint64_t saving(std::span<const Remedy> remedies) const;
  /// Otherwise its saving is taken from the budget.
  [[nodiscard]] bool has_replayed(Waste waste) const { return scale_of(waste) > 0; }
  /// The defaults, where no step was replayed.
  [[nodiscard]] const Habits& habits() const;
  [[nodiscard]] const Overlap* overlap() const;
  /// The time of the replayed steps: as measured, and in a replay with no change.
  [[nodiscard]] std::pair<double, double> check() const;

 private:
  [[nodiscard]] double scale_of(Waste waste) const {
    const auto own = scales_.find(waste);
    return own != scales_.end() ? own->second : scale_;
  }

  std::shared_ptr<const ReplayedSteps> steps_;
  /// From the replayed steps to all: in general, and for each waste. That is 0 for one which the
  /// replayed steps have too little of, such as a rare checkpoint.
  double scale_ = 0;
  std::map<Waste, double> scales_;
  std::uint64_t total_ = 0;
};

}  // namespace warpsight::report
