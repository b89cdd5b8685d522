// Whose job it is, and what it runs: what a cluster's captures are told apart and summed by.
#pragma once

#include <string>
#include <vector>

#include "base/job.hpp"

namespace warpsight::launch {

/// The program's name and, for Python, its script's or module's. Other arguments may be secrets.
std::string command_name(const std::vector<std::string>& command);

/// Those that Slurm and Kubernetes put into an environment.
JobLabels scheduler_labels(const Environment& environment);

/// From the calling process's user and environment.
JobLabels job_labels(const std::vector<std::string>& command);

}  // namespace warpsight::launch
