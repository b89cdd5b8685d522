// Where this process stands in a job of many, as torchrun, mpirun and srun say in its environment.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace warpsight {

struct JobPlace {
  std::optional<std::uint32_t> rank;
  std::optional<std::uint32_t> world_size;
  /// Empty outside a launcher.
  std::string job_id;
  /// It changes when the launcher restarts the job.
  std::string attempt;
};

JobPlace job_place();

/// Slurm or Kubernetes started it, so nobody is there to answer a refusal.
bool is_scheduled_job();

inline constexpr std::array job_label_names{"user",      "command", "account",
                                            "slurm_job", "pod",     "namespace"};
using JobLabels = std::map<std::string, std::string>;

inline std::optional<std::string> label_of(const JobLabels& labels, const char* name) {
  const auto label = labels.find(name);
  return label == labels.end() ? std::nullopt : std::optional(label->second);
}

using Environment = std::function<std::optional<std::string>(const char* name)>;
/// Only the rank and the size, as of another process.
JobPlace rank_in(const Environment& environment);

}  // namespace warpsight
