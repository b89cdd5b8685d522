#include "views/report.hpp"

namespace warpsight::views {

using namespace render;

namespace {

void describe_transfers(Document& out, std::string_view key, const analysis::Transfers& transfers) {
  out.object(key, [&] {
    out.field("count", transfers.count);
    out.field("bytes", transfers.bytes);
    out.field("time_ns", transfers.time);
    out.field("bytes_per_second", analysis::bytes_per_second(transfers));
  });
}

}  // namespace

void describe_row(Document& out, const analysis::DeviceRow& device) {
  const DeviceMetrics& metrics = device.metrics;
  out.field("device_id", metrics.device_id);
  out.field("uuid", device.uuid);
  out.field("host", device.host);
  out.field("name", device.name);
  out.field("kernel_executions", metrics.kernel_executions);
  out.field("total_kernel_time_ns", metrics.total_kernel_time);
  out.field("avg_kernel_time_ns", metrics.avg_kernel_time);
  out.field("busy_time_ns", device.busy_time);
  out.field("memory_transfers_to_device", metrics.memory_transfers_to_device);
  out.field("memory_transfers_from_device", metrics.memory_transfers_from_device);
  out.field("bytes_to_device", metrics.bytes_to_device);
  out.field("bytes_from_device", metrics.bytes_from_device);
  out.field("current_utilization", metrics.current_utilization);
  out.field("mean_utilization", device.mean_utilization);
  out.field("peak_memory_usage", metrics.peak_memory_usage);
  out.field("error_count", metrics.error_count);
  out.field("peak_memory_growth", device.peak_memory_growth);
  out.field("peak_managed_memory", device.peak_managed);
  out.field("peak_pinned_memory", device.peak_pinned);
  out.field("peak_sampled_memory", device.peak_memory_sampled);
  out.field("allocations", device.allocations);
  out.field("mean_power_watts", device.mean_watts);
  out.object("transfers", [&] {
    for (std::size_t direction = 0; direction < model::direction_count; ++direction) {
      describe_transfers(out, model::direction_names[direction], device.copies[direction]);
    }
    describe_transfers(out, "memset", device.memsets);
  });
}

void describe_row(Document& out, const analysis::KernelRow& kernel) {
  out.field("name", kernel.name);
  out.field("short_name", kernel.short_name);
  out.field("count", kernel.count);
  out.field("total_ns", kernel.total);
  out.field("mean_ns", kernel.mean);
  out.field("min_ns", kernel.min);
  out.field("median_ns", kernel.median);
  out.field("p99_ns", kernel.p99);
  out.field("max_ns", kernel.max);
}

void describe_row(Document& out, const analysis::RangeRow& range) {
  out.field("name", range.path.back());
  out.field("path", range.path);
  out.field("domain", range.domain);
  out.field("count", range.occurrences);
  out.field("kernel_executions", range.kernels);
  out.field("total_kernel_time_ns", range.kernel_time);
  out.field("inherited_kernels", range.inherited_kernels);
}

namespace {

void describe_row(Document& out, const analysis::ErrorRow& error) {
  out.field("api", error.api);
  out.field("code", error.code);
  out.field("name", error.name);
  out.field("count", error.count);
  out.field("device_id", error.device_id);
  out.field("files", error.files);
  out.field("requested_bytes", error.requested_bytes);
  out.list("live_memory", error.live_memory, [&](const analysis::LiveMemory& live) {
    out.field("ranges", live.ranges);
    out.field("bytes", live.bytes);
  });
}

void describe_row(Document& out, const analysis::UnfinishedRow& launch) {
  out.field("name", launch.name);
  out.field("stream_id", launch.stream_id);
  out.field("grid_id", launch.grid_id);
  out.field("correlation_id", launch.correlation_id);
  out.field("pid", launch.pid);
  out.field("ranges", launch.ranges);
}

void describe_row(Document& out, const analysis::RankRow& rank) {
  out.field("rank", rank.rank);
  out.field("host", rank.host);
  out.field("pids", rank.pids);
  out.field("kernel_executions", rank.kernels);
  out.field("total_kernel_time_ns", rank.kernel_time);
  out.field("compute_time_ns", rank.compute);
  out.field("nccl_time_ns", rank.nccl);
  out.field("overlap_time_ns", rank.overlap);
  out.field("host_exchange_time_ns", rank.host_exchange);
  out.field("status", rank.status());
  out.field("straggler", rank.straggler);
}

void describe_row(Document& out, const analysis::Finding& finding) {
  out.field("rule", finding.rule);
  out.field("message", finding.message);
  out.field("time_at_stake_ns", finding.time_at_stake);
  out.field("device_id", finding.device_id);
}

}  // namespace

void describe_completeness(const Completeness& completeness, Document& document) {
  document.object("completeness", [&] {
    document.field("complete", completeness.complete);
    document.field("recorded", completeness.recorded);
    document.field("untimed", completeness.untimed);
    document.field("dropped", completeness.dropped);
    document.field("reasons", completeness.reasons);
  });
}

void describe_report(const analysis::Report& report, Document& document) {
  const auto row = [&](const auto& content) { describe_row(document, content); };
  document.list("devices", report.devices, row);
  document.list("kernels", report.kernels, row);
  document.list("ranges", report.ranges, row);
  document.list("ranks", report.ranks, row);
  document.list("errors", report.errors, row);
  document.list("unfinished", report.unfinished, row);
  document.list("findings", report.findings, row);
  document.object("run", [&] {
    document.field("program", report.run.program);
    document.field("job_id", report.run.job_id);
    document.field("exit_status", report.run.exit_status);
    document.field("signal", report.run.signal);
    document.field("duration_ns", report.run.duration);
    document.field("window_start_ns", report.run.window_start);
    document.field("processes", report.run.processes);
    document.field("program_loads_cupti", report.run.program_loads_cupti);
    document.field("cupti_version", report.run.cupti_version);
  });
  describe_completeness(report.completeness, document);
}

}  // namespace warpsight::views
