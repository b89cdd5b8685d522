#include "live/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "capture/capture_format.hpp"
#include "live/gpu_metrics.hpp"
#include "views/places.hpp"

namespace warpsight::live {
namespace {

constexpr std::size_t max_kernel_series = 20;
constexpr std::size_t max_range_series = 10;
constexpr std::size_t max_rank_series = 256;

void add_steps(const report::Steps* steps, const report::Budget& budget, const std::string& labels,
               PrometheusText& out) {
  if (steps != nullptr) {
    out.add("job_steps", "Steps done.", labels, steps->count);
    out.add("job_step_time_seconds", "The mean step after the warm-up.", labels,
            seconds_in(steps->mean_ns));
    out.add("job_recent_step_time_seconds", "The mean of the latest steps.", labels,
            seconds_in(steps->recent_ns()));
    out.add("job_waiting_seconds", "How long its loop has waited for work.", labels,
            seconds_in(steps->waiting_ns));
  }
  for (const auto& [cause, time] : budget.by_cause()) {
    out.add("job_wasted_seconds", "The time of its steps in which the GPU did not compute.", labels,
            report::is_waste(cause) ? seconds_in(time) : 0);
    out.add("job_budget_ratio", "The share of the GPU's time that went to one cause.",
            labels + "," + label("cause", to_string(cause)),
            static_cast<double>(time) / static_cast<double>(budget.total));
  }
}

void add_kind(const report::KindRow& kind, const std::string& labels, PrometheusText& out) {
  const report::Budget& budget = kind.budget;
  const report::Steps& steps = *budget.steps;
  out.add("job_kind_steps", "Steps of one kind that are done.", labels, steps.count);
  out.add("job_kind_step_time_seconds", "Their mean after the warm-up.", labels,
          seconds_in(steps.mean_ns));
  out.add("job_kind_median_step_time_seconds", "Their median.", labels,
          seconds_in(steps.median_ns));
  out.add("job_kind_p99_step_time_seconds", "Their 99th percentile.", labels,
          seconds_in(steps.p99_ns));
  out.add_histogram("job_kind_step_duration_seconds", "Their times, with the warm-up.", labels,
                    kind.histogram);
  out.add("job_kind_recent_step_time_seconds", "The mean of the latest of them.", labels,
          seconds_in(steps.recent_ns()));
  for (const auto& [cause, time] : budget.by_cause()) {
    out.add("job_kind_budget_ratio", "The share of their time that went to one cause.",
            labels + "," + label("cause", to_string(cause)),
            static_cast<double>(time) / static_cast<double>(budget.total));
  }
}

void add_kinds(const std::vector<const report::KindRow*>& kinds, const std::string& labels,
               PrometheusText& out) {
  // Labels are cut short, and series with the same ones would be summed.
  std::set<std::string> used;
  for (const report::KindRow* kind : kinds) {
    const std::string own = join(
        {labels, label("kind", kind->name), label("place", views::short_place(kind->place))}, ",");
    if (used.insert(own).second) add_kind(*kind, own, out);
  }
}

void add_work(const DeviceMetrics& metrics, const std::string& labels, PrometheusText& out) {
  const auto add = [&](const char* name, const char* help, std::optional<double> value) {
    out.add(name, help, labels, value);
  };
  add("job_kernel_executions_total", "Kernels that ran.", metrics.kernel_executions);
  add("job_kernel_time_seconds_total", "Their total time.", seconds_in(metrics.total_kernel_time));
  if (metrics.kernel_time_error)
    add("job_kernel_time_error_seconds", "How far that total can be off, in a sampled job.",
        seconds_in(*metrics.kernel_time_error));
  if (metrics.avg_kernel_time)
    add("job_avg_kernel_time_seconds", "Their mean time.", seconds_in(*metrics.avg_kernel_time));
  add("job_transfers_to_device_total", "Copies from the host.", metrics.memory_transfers_to_device);
  add("job_transfers_from_device_total", "Copies to the host.",
      metrics.memory_transfers_from_device);
  add("job_to_device_bytes_total", "Bytes copied from the host.", metrics.bytes_to_device);
  add("job_from_device_bytes_total", "Bytes copied to the host.", metrics.bytes_from_device);
}

void add_job_gpu(const RankState& rank, const report::DeviceRow& gpu, std::string labels,
                 PrometheusText& out) {
  const DeviceMetrics& metrics = gpu.metrics;
  if (metrics.device_id) labels += fmt::format(",gpu=\"{}\"", *metrics.device_id);
  if (gpu.uuid) labels += "," + label("uuid", *gpu.uuid);
  const auto add = [&](const char* name, const char* help, std::optional<double> value) {
    out.add(name, help, labels, value);
  };
  // The windows' counts would pass for the job's.
  if (!rank.report.has_only_windows()) add_work(metrics, labels, out);
  add("job_utilization_ratio", "The job's latest sample of the whole GPU.",
      scaled(metrics.current_utilization, 1, 100));
  add("job_peak_memory_bytes", "The highest sum of live allocations.", metrics.peak_memory_usage);
  add("job_errors_total", "CUDA calls that failed.", metrics.error_count);
  if (const auto memory = rank.memory_on(gpu.gpu)) {
    add("job_allocated_bytes", "Its live tensors, or else its live allocations.",
        memory->allocated);
    add("job_reserved_bytes", "What PyTorch's allocator holds for them.", memory->reserved);
    add("job_leak_bytes_per_step", "How fast it leaks.", memory->leak_per_step);
  }
  add_steps(rank.steps_on(gpu), gpu.budget, labels, out);
  add_kinds(rank.kinds_on(gpu), labels, out);
}

// Short names repeat, and full ones can be kilobytes long. The hash keeps each function's series
// its own, whichever others are shown.
std::string kernel_labels(const report::KernelRow& kernel) {
  return fmt::format("{},function=\"{:08x}\"", label("kernel", short_kernel_name(kernel.name)),
                     capture::checksum(kernel.name));
}

void add_rank(const RankState& rank, const std::string& job, PrometheusText& out) {
  const std::string labels = job + (rank.rank ? fmt::format(",rank=\"{}\"", *rank.rank) : "");
  const report::Report& report = rank.report;
  out.add("job_dropped_kernels_total", "Kernels whose records were lost.", labels,
          rank.dropped_kernels);
  out.add("job_damaged", "Whether part of the capture could not be read.", labels, rank.damaged);
  out.add("job_last_kernel_age_seconds", "How long ago its latest recorded kernel ended.", labels,
          scaled(rank.age_of_last_kernel(), 1, 1e9));
  for (const report::DeviceRow& gpu : report.devices) add_job_gpu(rank, gpu, labels, out);
  if (!report.standby.empty()) {
    out.add("job_windows_total", "The windows that a sampled job has opened.", labels,
            report.standby.front().window_count);
  }
  if (const auto& sampling = report.sampling) {
    out.add("job_sampled", "Present if the job is sampled, so that its GPU times are estimates.",
            labels, 1);
    out.add("job_untimed_work_seconds_total",
            "How long its GPUs were busy with work that has no time.", labels,
            seconds_in(sampling->untimed_work));
  }
  if (report.has_only_windows()) return;
  for (std::size_t row = 0; row < std::min(report.kernels.size(), max_kernel_series); ++row) {
    const report::KernelRow& kernel = report.kernels[row];
    const std::string own = labels + "," + kernel_labels(kernel);
    out.add("kernel_executions_total", "Executions of one of a job's top kernels.", own,
            kernel.count);
    out.add("kernel_time_seconds_total", "The time of one of a job's top kernels.", own,
            seconds_in(kernel.total));
  }
  for (std::size_t row = 0; row < std::min(report.ranges.size(), max_range_series); ++row) {
    const report::RangeRow& range = report.ranges[row];
    const std::string own = labels + "," + label("range", join(range.path, " > ")) +
                            (range.domain ? "," + label("domain", *range.domain) : "");
    out.add("range_kernel_executions_total", "Kernels under one of a job's top ranges.", own,
            range.kernels);
    out.add("range_kernel_time_seconds_total", "Kernel time under one of a job's top ranges.", own,
            seconds_in(range.kernel_time));
  }
}

}  // namespace

std::string metrics_text(const Latest& latest) {
  PrometheusText out;
  out.add("build_info", "Warpsight's version.", label("version", WARPSIGHT_VERSION), 1);
  for (const auto& gpu : latest.gpus) add_gpu(*gpu, latest, out);
  out.add("jobs_sample_age_seconds", "How old the jobs' figures are.", "",
          seconds_in(Clock::now() - latest.jobs_time));
  std::size_t ranks = 0;
  for (const auto& [id, state] : latest.jobs) {
    const std::string job = label("job_id", id) + owner_labels(state->labels);
    out.add("job_running", "Whether any process of the job still runs.", job, state->running);
    if (const auto& hang = state->hang) {
      const std::string culprit =
          hang->culprits.empty() ? "" : fmt::format(",rank=\"{}\"", hang->culprits.front());
      out.add("job_hang_seconds", "How long a job that should be working has stood still.",
              fmt::format("{},{}{}", job, label("cause", name_of(hang->kind)), culprit),
              seconds_in(hang->silence));
    }
    for (const RankState& rank : state->ranks) {
      if (++ranks <= max_rank_series) add_rank(rank, job, out);
    }
  }
  out.add("ranks_left_out", "Ranks past the cap on series.", "",
          ranks - std::min(ranks, max_rank_series));
  return out.str();
}

std::string health_problems(const Latest& latest, const WatchOptions& options) {
  const Clock::time_point oldest = Clock::now() - options.stale_after();
  std::string problems = latest.gpus_listed ? "" : "NVML has not started\n";
  for (const auto& gpu : latest.gpus) {
    if (gpu->time < oldest)
      problems += fmt::format("a call to NVML about GPU {} is stuck\n", gpu->index);
  }
  if (latest.jobs_time < oldest) problems += "reading the captures is stuck\n";
  return problems;
}

}  // namespace warpsight::live
