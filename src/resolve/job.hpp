// The ranks of a job, and what became of each.
#pragma once

#include "resolve/roster.hpp"

namespace warpsight::resolve {

struct Rank {
  /// Empty for a process that has no rank.
  std::optional<std::int64_t> rank;
  std::optional<std::string> host;
  std::vector<std::uint32_t> pids;
  Fate fate;

  void add(const Process& process);
};

struct Job {
  std::map<std::int64_t, Rank> ranks;
  /// Those that the job's size promises, and of which there is no recording.
  std::vector<std::int64_t> missing;
};

/// `processes` are in the order in which they ended.
Job job_of(const std::vector<const Process*>& processes);

}  // namespace warpsight::resolve
