// The running figures of one capture, for each rank in it.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/aggregator.hpp"
#include "capture/capture_follower.hpp"

namespace warpsight::live {

/// One rank, or all the processes of a job that have none.
struct RankState {
  std::optional<std::int64_t> rank;
  std::vector<std::uint32_t> pids;  // Of those still running.
  /// Of its kernels and ranges, only the `max_live_rows` with the most time.
  analysis::Report report;
  /// Where its latest launch was made.
  std::vector<std::string> range;
  bool damaged = false;
};

struct JobState {
  std::string job_id;
  std::optional<std::string> program;
  bool running = false;
  std::vector<RankState> ranks;
};

inline constexpr std::size_t max_live_rows = 20;

class FollowedJob : private model::Sink {
 public:
  FollowedJob(const std::filesystem::path& capture, std::optional<std::string> only_host);

  /// Reads what is new, and says whether it has caught up. Throws Error where it cannot go on.
  bool poll(std::chrono::steady_clock::time_point deadline);
  /// Null until a process has written something.
  std::shared_ptr<const JobState> state();

 private:
  struct Rank {
    explicit Rank(model::Dictionary& dictionary)
        : totals(dictionary, analysis::Aggregator::Depth::figures) {}
    analysis::Aggregator totals;
    std::map<model::ProcessId, std::uint32_t> pids;
    model::PathId range{};
    bool damaged = false;
  };
  struct Member {
    model::Process process;
    Rank* rank = nullptr;  // Known from its first events on.
  };

  void begin_process(model::ProcessId id, const model::Process& process) override;
  void consume(model::ProcessId id, const model::Batch& batch) override;
  void settle(model::ProcessId id, std::int64_t time) override;
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override;
  void gap(const std::string&) override {}
  [[nodiscard]] RankState state_of(const Rank& rank) const;

  std::string name_;
  model::Dictionary dictionary_;
  capture::CaptureFollower follower_;
  Rank launchers_{dictionary_};
  std::map<std::optional<std::int64_t>, Rank> ranks_;
  std::map<model::ProcessId, Member> members_;
  std::shared_ptr<const JobState> state_;
  bool changed_ = false;
};

}  // namespace warpsight::live
