// Whose each process on a GPU is, recorded or not.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "base/job.hpp"
#include "base/process_facts.hpp"

namespace warpsight::live {

struct ProcessUse {
  /// Those of `job_label_names` that can be told from outside, and `pod_uid`.
  JobLabels labels;
  /// With the arguments, which only a terminal may show.
  std::string command_line;
  /// Cores kept busy since the last look.
  std::optional<double> cpu;
};

class ProcessWatch {
 public:
  /// Of those of `pids` that exist here.
  std::map<std::uint32_t, ProcessUse> look_at(const std::vector<std::uint32_t>& pids);

 private:
  struct Known {
    ProcessFacts facts;
    ProcessUse use;
    std::chrono::steady_clock::time_point time;
  };
  std::map<std::uint32_t, Known> known_;
};

}  // namespace warpsight::live
