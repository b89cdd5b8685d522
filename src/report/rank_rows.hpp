// What the ranks of a job did, what they exchanged, and where each was last seen.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/host_sample.hpp"
#include "resolve/job.hpp"
#include "warpsight/lines.hpp"
#include "warpsight/steps.hpp"

namespace warpsight::report {

/// Times are sums over its processes and their GPUs.
struct RankTimes {
  std::uint64_t kernels = 0;
  std::uint64_t kernel_time = 0;
  /// The time during which a kernel that is no collective ran, one that is, and both.
  std::uint64_t compute = 0, nccl = 0, overlap = 0;
  /// While a tensor was on the host, between a copy there and its copy back.
  std::uint64_t host_exchange = 0;
  /// In collectives and host exchanges, without the first of them.
  std::uint64_t waited = 0;
  std::uint64_t span = 0;  // From its first kernel to its last, without that first wait.
  /// The times that another tool's profiler was stopped and started again.
  std::uint64_t later_windows = 0;
  std::uint64_t stopped = 0;
};

/// A line, and what the host was about there.
using RankLine = std::pair<Place, Cause>;

/// What a rank spent after its first step, to be held against its like.
struct RankProfile {
  struct Use {
    std::uint64_t host_time = 0;
    std::uint64_t kernel_time = 0;
    std::uint64_t kernels = 0;
    double blocks = 0;
  };

  /// By the index in the report's `rank_lines`.
  std::vector<std::pair<std::uint32_t, Use>> uses;
  std::uint64_t optimizer_steps = 0;
  /// The same for ranks that run the same set of kernels.
  std::uint64_t kind_of_work = 0;
  bool sends = false;
};

/// A process whose rank is not known has a row if it ran collectives.
struct RankRow : resolve::Rank, RankTimes {
  Place last_launch;
  std::optional<std::uint64_t> step_time;
  std::uint64_t steps = 0;
  RankProfile profile;
};

/// One kind of collective in one class of size, on one communicator.
/// A line that calls MPI, summed over the ranks.
struct CollectiveLine {
  Place place;
  std::uint64_t count = 0;
  std::uint64_t time = 0;
  /// The rank that it waited for the longest.
  std::optional<std::int64_t> waited_for;
};

struct CollectiveRow {
  std::string name;
  std::optional<std::string> communicator;
  /// Its messages have more than half this many bytes, and at most this many.
  std::optional<std::uint64_t> size_class;
  std::optional<std::uint64_t> ranks;
  std::vector<std::int64_t> members;  // Those of them that were recorded.
  /// These two are of the rank that took part in the most.
  std::uint64_t count = 0;
  std::optional<std::uint64_t> bytes;
  /// The mean of its ranks', and the part of that in which they waited for the last to come.
  std::uint64_t time = 0;
  std::optional<std::uint64_t> wait;
  std::optional<double> bus_bytes_per_second;
  std::vector<CollectiveLine> lines;  // Longest first.
};

struct CollectiveCall {
  std::string name;
  std::optional<std::uint64_t> bytes;
  friend auto operator<=>(const CollectiveCall&, const CollectiveCall&) = default;
};

/// Where a process is or, if it has ended, where it spent the most time after its last work.
struct Whereabouts {
  struct Thread {
    std::uint32_t id = 0;
    std::vector<Place> stack;  // Innermost first.
    Place place;
    /// It runs autograd's work, and `stack` is that of the forward call.
    bool backward = false;
    std::optional<std::string> name;
    /// These two are known of a Python thread that is still there. `age` is its time at `stack`.
    model::Wait wait{};
    std::optional<std::uint64_t> age;
    bool holds_gil = false;
  };

  std::optional<std::int64_t> rank;
  std::string host;
  std::uint32_t pid = 0;
  resolve::Fate fate;
  /// It is stopped, or was when it was killed.
  bool is_stopped = false;
  /// The one that directs the others comes first.
  std::vector<Thread> threads;
  /// These four are about that thread.
  Cause activity = Cause::host;
  bool is_at_own_line = false;
  bool is_in_distributed_code = false;
  /// It imports a module, the driver loads one, or NCCL makes a communicator.
  bool is_setting_up = false;
  /// It is outside all loops that it last launched in.
  bool has_left_loop = false;
  /// Where work in hand has been held up for seconds: the lines that wait for locks, or else the
  /// one that keeps the GIL.
  std::vector<Place> locked_at;
  std::optional<Place> gil_kept_at;

  /// How long it went with no work begun or done. Empty if it did none, or is paused.
  std::optional<std::uint64_t> silence;
  /// Then the GPU may be at work all through that.
  bool is_on_standby = false;
  /// Then a kernel looks unfinished until the program has waited for it.
  bool is_sampled = false;
  /// From its last collective, or else its last work, to its end.
  std::uint64_t since_collective = 0;
  std::uint64_t collectives = 0;
  std::int64_t end = 0;  // On its host's clock.
  /// The one on the host that it was in during that silence.
  std::optional<CollectiveCall> waits_on_host;
  /// By communicator and by sequence number: the latest few on a GPU.
  std::map<std::string, std::map<std::uint64_t, CollectiveCall>> latest_collectives;
  bool has_unfinished_collective = false;
  /// Of the unfinished kernels before any such collective, the likeliest to hang.
  std::optional<std::pair<std::string, Place>> unfinished_kernel;
};

}  // namespace warpsight::report
