// The running figures of one capture, for each rank in it.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/host.hpp"
#include "capture/capture_follower.hpp"
#include "report/distinct_kinds.hpp"
#include "report/ranks/hang.hpp"
#include "report/tally.hpp"

namespace warpsight::live {

/// One rank, or all the processes of a job that have none.
struct RankState {
  std::optional<std::int64_t> rank;
  std::vector<std::uint32_t> pids;  // Of those still running.
  /// Of its kernels and ranges, only the `max_live_rows` with the most time.
  report::Report report;
  /// Where its latest launch was made.
  std::vector<std::string> range;
  /// When the latest kernel that has been written ended, on the wall clock. Empty once it has
  /// ended.
  std::optional<std::int64_t> last_kernel;
  std::uint64_t dropped_kernels = 0;
  bool damaged = false;

  struct Memory {
    std::uint64_t allocated = 0;
    std::optional<std::uint64_t> reserved;
    std::uint64_t leak_per_step = 0;
  };
  /// Of its running processes. Empty if none of those has allocated there.
  [[nodiscard]] std::optional<Memory> memory_on(resolve::GpuId gpu) const;

  /// Of the whole run. Null if those are not known.
  [[nodiscard]] const report::Steps* steps_on(const report::DeviceRow& gpu) const {
    const auto& steps = report.has_only_windows() ? report.standby.front().steps : gpu.budget.steps;
    return steps ? &*steps : nullptr;
  }

  /// The main kind of step, and the next few. None on standby, where only windows tell them apart.
  [[nodiscard]] std::vector<const report::KindRow*> kinds_on(const report::DeviceRow& gpu) const;

  [[nodiscard]] std::optional<std::uint64_t> age_of_last_kernel() const {
    if (!last_kernel) return std::nullopt;
    return std::max<std::int64_t>(now_ns() - *last_kernel, 0);
  }
};

struct JobState {
  std::string job_id;
  std::optional<std::string> program;
  bool running = false;
  std::vector<RankState> ranks;
  /// Only while it runs.
  std::optional<report::Hang> hang;
  JobLabels labels;
};

inline constexpr std::size_t max_live_rows = 20;

class FollowedJob : private resolve::Pass {
 public:
  FollowedJob(const std::filesystem::path& capture, std::optional<std::string> only_host);

  /// Reads what is new, and says whether it has caught up. Throws Error where it cannot go on.
  bool poll(std::chrono::steady_clock::time_point deadline);
  /// Null until a process has written something.
  std::shared_ptr<const JobState> state();
  /// The segments that it cannot open at present.
  [[nodiscard]] const std::vector<model::Gap>& unreadable() const { return follower_.unreadable(); }

 private:
  struct Rank {
    explicit Rank(const resolve::Resolver& resolver)
        : totals(resolver, report::Depth::everything) {}
    report::Tally totals;
    std::map<model::ProcessId, std::uint32_t> pids;
    model::SiteId site{};
    std::optional<std::int64_t> last_kernel;
    bool is_sampled = false;
  };

  void take(const resolve::Events& events) override;
  void settle(const resolve::Process& process, std::int64_t time) override;
  void end_process(const resolve::Process& process) override;
  void follow_clock(std::span<const model::Sample> samples);
  Rank& rank_of(const resolve::Process& process);
  [[nodiscard]] RankState state_of(const Rank& rank) const;

  std::string name_;
  model::Dictionary dictionary_;
  resolve::Resolver resolver_{dictionary_};
  capture::CaptureFollower follower_;
  std::map<std::optional<std::int64_t>, Rank> ranks_;
  /// The latest, which a launcher took.
  report::PerGpu<std::optional<double>> utilization_;
  std::set<model::ProcessId> running_;
  std::shared_ptr<const JobState> state_;
  /// How far our clock is ahead of the job's.
  std::int64_t clock_lead_ = 0;
  bool changed_ = false;
};

}  // namespace warpsight::live
