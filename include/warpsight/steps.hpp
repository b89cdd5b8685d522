// A program's steps, and the budget that says where their time went.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warpsight/error.hpp"
#include "warpsight/lines.hpp"

namespace warpsight {

/// What a moment of a GPU's time went to.
enum class Cause : std::uint8_t {
  compute,
  communication,
  copy,
  data_loading,
  synchronization,
  launch,
  allocation,
  garbage_collection,
  compilation,
  checkpoint,
  host,
  recording,
  gil,
  lock,
  io,
  migration,
  unknown,
};

/// What told one step from the next.
enum class StepSource : std::uint8_t { optimizer, range, launches, loop };

/// The names that JSON has for them.
WARPSIGHT_API std::string_view to_string(Cause cause);
WARPSIGHT_API std::string_view to_string(StepSource source);

struct BudgetEntry {
  Cause cause = Cause::unknown;
  std::uint64_t time_ns = 0;
  Place place;
  std::optional<std::int64_t> device_id;
  std::optional<std::int64_t> rank;
  /// The GPU was not idle, but busy with work that sampling did not time. The cause is `unknown`.
  bool untimed_work = false;
};

struct SlowStep {
  std::uint64_t step = 0;  // The first is 1.
  std::uint64_t duration_ns = 0;
  /// What took the most more than it does in the other steps.
  Cause cause = Cause::unknown;
  Place place;
  std::uint64_t extra_ns = 0;
  /// As a BudgetEntry's.
  bool untimed_work = false;
};

/// What the slowest steps of a kind have more of than its other steps.
struct TailEntry {
  Cause cause = Cause::unknown;
  Place place;
  /// In the mean of those steps.
  std::uint64_t extra_ns = 0;
  /// As a BudgetEntry's.
  bool untimed_work = false;
  /// The kind of step that ran in between, if that is what they waited for. The place and the cause
  /// are then that kind's, and the time is in none of the waiting steps.
  std::optional<std::string> other_kind;
};

/// The times leave the warm-up out.
struct TraceSteps {
  StepSource source = StepSource::launches;
  /// The range that ends each step, if one does.
  std::optional<std::string> range;
  std::uint64_t count = 0;
  std::uint64_t warmup_count = 0;
  /// From the start of the run to the end of the warm-up.
  std::uint64_t startup_ns = 0;
  std::uint64_t total_ns = 0;
  std::uint64_t mean_ns = 0;
  std::uint64_t median_ns = 0;
  std::uint64_t p99_ns = 0;
  std::uint64_t max_ns = 0;
  /// Slowest first.
  std::vector<SlowStep> slow;
  /// How long their thread waited for work over the whole run. That is in no step.
  std::uint64_t waiting_ns = 0;
  /// The mean step with no recorder. It is a prediction, and only for exact traces of Warpsight's.
  std::optional<std::uint64_t> unrecorded_ns;
};

/// One thread's steps of one sort, such as training, evaluation, prefill or decoding.
struct StepKind {
  /// That of its range, or else of its function.
  std::string name;
  Place place;
  std::uint32_t pid = 0;
  std::optional<std::uint32_t> thread_id;
  TraceSteps steps;
  /// It adds up to `steps.total_ns`.
  std::vector<BudgetEntry> budget;
  /// The most time first.
  std::vector<TailEntry> tail;
};

/// A loop of the program, as the stacks of one thread's CUDA calls show it.
struct Loop {
  Place place;
  std::uint32_t pid = 0;
  std::uint32_t thread_id = 0;
  /// How many loops are around it.
  std::uint32_t depth = 0;
  /// Over all the times that it ran.
  std::uint64_t rounds = 0;
  /// These are times on the host.
  std::uint64_t total_ns = 0;
  std::uint64_t median_ns = 0;
};

}  // namespace warpsight
