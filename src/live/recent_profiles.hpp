// What the followed jobs' lines took of late, for a continuous profiler that asks every few seconds
// for the seconds that have just passed.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "live/board.hpp"

namespace warpsight::live {

class RecentProfiles {
 public:
  enum class Side : std::uint8_t { gpu, host };

  void follow(const Latest& latest);
  /// In pprof's format. At most ten minutes are kept.
  [[nodiscard]] std::string profile(Side side, std::chrono::seconds span) const;

 private:
  using Times = std::map<std::pair<Side, Place>, std::uint64_t>;
  struct Job {
    std::shared_ptr<const JobState> state;
    Times totals;
  };
  struct Growth {
    Clock::time_point time;
    JobLabels labels;
    Times times;
  };

  std::map<std::string, Job> jobs_;
  std::deque<Growth> growths_;
  bool has_begun_ = false;
};

}  // namespace warpsight::live
