// A GPU's steps, and what their time went to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/frameworks/roles.hpp"
#include "report/step_histogram.hpp"
#include "report/step_size.hpp"
#include "warpsight/lines.hpp"
#include "warpsight/steps.hpp"

namespace warpsight::report {

/// What is known of a cause beyond its name. It chooses the remedy.
enum class Reason : std::uint8_t {
  none,
  loader_without_workers,
  loader_with_workers,
  pageable_memory,
  emptied_cache,
  late_launches,
  asked_collection,
  automatic_collection,
  not_sampled,
  unfused_optimizer,
  compiled_by_library,
  awaited_lock,
};

/// The thread's own code, whether it ran or was blocked.
constexpr bool is_host_work(Cause cause) {
  return cause == Cause::host || cause == Cause::lock || cause == Cause::io;
}

/// The GPU was held, and did not compute for a reason that is known and is the job's.
constexpr bool is_waste(Cause cause) {
  return cause != Cause::compute && cause != Cause::recording && cause != Cause::unknown;
}

using model::Framework;

/// A large part of one line's time: a module, or else a library's function.
struct Inside {
  std::optional<std::string> nn_module;
  Place place;
  double share = 0;
};

struct BudgetRow : BudgetEntry {
  Reason reason = Reason::none;
  /// Only for a line that holds most of its cause.
  std::vector<Inside> inside;
  /// As a line's, but only for the largest rows.
  std::optional<std::string> text;
};

/// The matrix products, convolutions and attention of the measured steps.
struct Arithmetic {
  double flops = 0;
  /// The time of the kernels that `flops` counts, and of those whose shapes are not known.
  std::uint64_t counted_time = 0;
  std::uint64_t uncounted_time = 0;
  /// The part of `counted_time` whose shapes are those seen in other calls from the same stack.
  std::uint64_t inferred_time = 0;
  /// The most that the GPU could do of these FLOPs: those in FP8 or FP4 at their own peaks, and all
  /// others at that of half precision.
  std::optional<double> peak_flops_per_second;
  bool has_narrow_products = false;  // Some are in FP8 or FP4.
};

struct Steps : TraceSteps {
  /// Neighbouring steps share a bar where there are many.
  struct Bar {
    std::uint64_t first_step = 0;
    std::uint64_t steps = 0;
    std::int64_t start = 0;  // On the GPU's clock.
    std::uint64_t total = 0;
    std::uint64_t longest = 0;
    std::uint64_t communicating = 0;
  };

  static constexpr std::size_t most_slow = 10;
  /// A step that is captured in a CUDA graph runs a few times in Python first, and then never.
  static constexpr std::uint64_t most_before_capture = 12;

  /// On standby, the whole run's are timed on the `host`, and the GPU's are those in `windows`.
  enum class Scope : std::uint8_t { run, host, windows };
  Scope scope = Scope::run;
  /// The steps that the times are of: those after the warm-up, or those that were asked for.
  std::uint64_t measured = 0;
  std::uint64_t first_measured = 0;
  std::int64_t from = 0;  // On the GPU's clock.
  std::int64_t until = 0;
  /// The standard deviation of a step's time.
  double deviation = 0;
  /// From the lower quartile to the upper one.
  std::uint64_t middle_half = 0;
  /// Of the start-up.
  std::uint64_t compiling = 0;
  /// The mean step with no recorder and all the findings' remedies. `assess` fills it in.
  std::optional<std::uint64_t> mended_ns;
  std::vector<Bar> bars;
  Arithmetic arithmetic;
  /// While a kernel ran that is no collective.
  std::uint64_t computing = 0;

  [[nodiscard]] double flops_per_second() const {
    return arithmetic.flops * 1e9 / static_cast<double>(std::max<std::uint64_t>(total_ns, 1));
  }
  [[nodiscard]] std::optional<double> flops_utilization() const {
    const auto& peak = arithmetic.peak_flops_per_second;
    // So weak a lower bound would only mislead.
    const bool is_mostly_known = arithmetic.counted_time > arithmetic.uncounted_time;
    // A rate past the peak shows that the kernels did less than their shapes say.
    return peak && arithmetic.flops > 0 && is_mostly_known && flops_per_second() <= *peak
               ? std::optional(flops_per_second() / *peak)
               : std::nullopt;
  }
  /// The mean of the last bar, which holds a small part of the steps.
  [[nodiscard]] std::uint64_t recent_ns() const {
    return bars.empty() ? mean_ns : bars.back().total / bars.back().steps;
  }
};

inline bool is_slow_step(std::uint64_t duration, std::uint64_t median) {
  return duration * 2 > median * 3;
}

class StepBars {
 public:
  void add(const Steps::Bar& step);
  [[nodiscard]] const std::vector<Steps::Bar>& all() const { return bars_; }

 private:
  std::vector<Steps::Bar> bars_;
  std::uint64_t steps_per_bar_ = 1;
};

struct Budget {
  std::optional<Steps> steps;
  /// There may be some, though none of those that were asked for.
  std::uint64_t steps_found = 0;
  /// Largest first. They add up to `total`.
  std::vector<BudgetRow> rows;
  std::uint64_t total = 0;
  /// While a kernel ran that is no collective, while only a collective did, and while only a copy.
  /// These take in work that the rows leave out, since it held nothing up.
  std::uint64_t computing = 0;
  std::uint64_t communicating = 0;
  std::uint64_t copying = 0;
  /// While a kernel ran for a compiler, as its autotuner's do. That is no part of `computing`.
  std::uint64_t tuning = 0;
  /// While it was busy with work that sampling did not time.
  std::uint64_t untimed_work = 0;
  /// The part of `computing` which went to float32 products that could use tensor cores, by line.
  std::map<Place, std::uint64_t> float32_products;
  Framework framework = Framework::none;

  /// A wait on one of PyTorch's own threads, such as gloo's, which no user can take back.
  [[nodiscard]] bool is_wait_of_library(Cause cause, const Place& place) const;
  /// To the nearest whole number.
  [[nodiscard]] std::uint64_t percent_of(std::uint64_t time) const {
    return total == 0 ? 0 : (200 * time + total) / (2 * total);
  }
  /// As the report rounds it, so that no row shows the share and lacks what is due at it.
  [[nodiscard]] bool has_share(std::uint64_t time, std::uint64_t percent) const {
    return percent_of(time) >= percent;
  }
  [[nodiscard]] std::map<Cause, std::uint64_t> by_cause() const {
    std::map<Cause, std::uint64_t> times;
    for (const BudgetRow& row : rows) times[row.cause] += row.time_ns;
    return times;
  }
  /// While any kernel ran, collectives and an autotuner's too.
  [[nodiscard]] std::uint64_t kernel_time() const { return computing + communicating + tuning; }
};

/// Of a kind whose steps each give a token.
struct TokenTimes {
  struct Percentiles {
    std::uint64_t count = 0, median = 0, p99 = 0;
  };
  /// Only where each request is a range, or one visit of the loop.
  std::optional<Percentiles> first;
  std::optional<Percentiles> between;
};

struct KindRow {
  std::string name;
  Place place;
  std::uint32_t pid = 0;
  std::optional<std::uint32_t> thread_id;
  std::optional<std::int64_t> rank;
  /// Then `place` is its loop's. Otherwise it is where it calls its model or ends.
  bool is_whole_round = false;
  /// It always has steps.
  Budget budget;
  std::vector<TailEntry> tail;
  TokenTimes tokens;
  std::vector<SizeRow> sizes;
  /// Of the tail's steps, in the parts that are at least twice the usual step's.
  StepSize larger;
  /// With the warm-up.
  StepHistogram histogram;
};

enum class StartupCause : std::uint8_t {
  importing,
  loading,
  compilation,
  autotuning,
  initialization,
  host,
  unknown,
};

struct StartupRow {
  StartupCause cause{};
  std::uint64_t time = 0;
  Place place;
  /// Of an import: the installed package that was asked for.
  std::optional<std::string> package;
};

/// A cache that a program can keep from one start to the next.
enum class Cache : std::uint8_t { bytecode, inductor, triton, xla };

/// Start-up time in code that runs only when its cache misses.
struct CacheMiss {
  std::uint64_t time = 0;
  Place place;
};

}  // namespace warpsight::report
