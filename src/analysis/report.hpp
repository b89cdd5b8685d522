// The result of analysing a recording. Every format of `report` renders this and nothing else.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/events.hpp"
#include "warpsight/trace.hpp"

namespace warpsight::analysis {

using Transfers = model::TransferTotal;

inline std::optional<double> bytes_per_second(const Transfers& transfers) {
  if (transfers.time == 0) return std::nullopt;
  return static_cast<double>(transfers.timed_bytes) * 1e9 / static_cast<double>(transfers.time);
}

inline std::string gpu_label(std::optional<std::uint32_t> device_id) {
  return device_id ? "GPU " + std::to_string(*device_id) : "GPU";
}

struct DeviceRow : TraceDevice {
  std::array<Transfers, model::direction_count> copies;
  Transfers memsets;
  bool used = false;  // And not only sampled.
  std::uint32_t multiprocessors = 0;
  std::optional<std::uint64_t> peak_managed;
  std::optional<std::uint64_t> peak_pinned;
  std::optional<std::uint64_t> allocations;
  /// From NVML's samples, so for the whole GPU.
  std::optional<std::uint64_t> peak_memory_sampled;
  std::optional<double> mean_watts;
};

inline std::vector<DeviceMetrics> metrics_of(const std::vector<TraceDevice>& devices) {
  std::vector<DeviceMetrics> metrics;
  metrics.reserve(devices.size());
  for (const TraceDevice& device : devices) metrics.push_back(device.metrics);
  return metrics;
}

struct KernelRow {
  std::string name;
  std::string short_name;
  std::uint64_t count = 0;
  std::uint64_t total = 0;
  /// Empty where no execution has times.
  std::optional<std::uint64_t> mean, min, median, p99, max;
  /// Executions in equal steps of log(time), from `min` to `max`.
  std::vector<std::uint64_t> histogram;
};

struct RangeRow {
  std::vector<std::string> path;
  std::optional<std::string> domain;
  std::uint64_t occurrences = 0;
  /// These three include nested ranges.
  std::uint64_t kernels = 0;
  std::uint64_t kernel_time = 0;
  std::uint64_t inherited_kernels = 0;
};

struct LiveMemory {
  std::vector<std::string> ranges;
  std::uint64_t bytes = 0;
};

struct ErrorRow {
  std::string api;
  std::uint32_t code = 0;
  std::string name;
  std::uint64_t count = 0;
  std::optional<std::uint32_t> device_id;
  bool fatal = false;
  /// The files whose code did not fit the GPU or the driver.
  std::set<std::string> files;
  /// Of the latest one that was a failed allocation: what it asked for, and what its process held
  /// on that GPU then, by the range that allocated it, largest first.
  std::optional<std::uint64_t> requested_bytes;
  std::optional<std::vector<LiveMemory>> live_memory;
};

struct UnfinishedRow {
  std::string name;
  std::uint32_t pid = 0;
  std::optional<std::uint32_t> stream_id;
  std::optional<std::uint64_t> grid_id;
  std::uint32_t correlation_id = 0;
  std::vector<std::string> ranges;
};

/// Times are sums over its processes and their GPUs.
struct RankRow {
  /// Empty for a process that ran NCCL's kernels, and whose rank is not known.
  std::optional<std::int64_t> rank;
  std::optional<std::string> host;
  std::vector<std::uint32_t> pids;
  std::uint64_t kernels = 0;
  std::uint64_t kernel_time = 0;
  /// The time during which a kernel that is not NCCL's ran, one that is, and both.
  std::uint64_t compute = 0, nccl = 0, overlap = 0;
  /// While a tensor was on the host, between a copy there and its copy back.
  std::uint64_t host_exchange = 0;
  /// `nccl` and `host_exchange`, without the first of them.
  std::uint64_t waited = 0;
  std::uint64_t span = 0;  // From its first kernel to its last, without that first wait.
  bool running = false;
  bool straggler = false;
  std::string death;  // Empty unless it died.

  [[nodiscard]] const char* status() const {
    return !death.empty() ? "died" : running ? "running" : "finished";
  }
};

struct Finding {
  std::string rule;
  std::string message;
  /// Empty for a fault, which comes first.
  std::optional<std::uint64_t> time_at_stake;
  std::optional<std::uint32_t> device_id;
};

struct RunSummary {
  std::optional<std::string> program;
  std::optional<std::string> job_id;
  std::optional<std::int64_t> exit_status;
  std::optional<std::int64_t> signal;
  std::int64_t duration = 0;
  /// Those that used CUDA.
  std::uint64_t processes = 0;
  std::optional<std::int64_t> cupti_version;
  /// Where `--keep` deleted events: how far into the run the kept ones start.
  std::optional<std::int64_t> window_start;
  bool launches_block = false;
  bool program_loads_cupti = false;
};

struct Report {
  RunSummary run;
  std::vector<DeviceRow> devices;
  std::vector<KernelRow> kernels;  // Longest total first.
  std::vector<RangeRow> ranges;    // Each followed by those nested in it, longest first.
  std::vector<RankRow> ranks;
  std::vector<std::int64_t> missing_ranks;
  std::vector<ErrorRow> errors;
  std::vector<UnfinishedRow> unfinished;  // Oldest first.
  std::vector<Finding> findings;
  Completeness completeness;
  /// By choice, it lacks some kernels of the run. That does not make it incomplete.
  bool partial = false;

  [[nodiscard]] bool empty() const { return devices.empty() && errors.empty(); }
};

}  // namespace warpsight::analysis
