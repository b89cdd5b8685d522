#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>

#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report.hpp"

namespace warpsight::views {

using namespace render;

namespace {

using analysis::DeviceRow;
using analysis::Report;

constexpr std::size_t least_gpu_rows = 16;

std::string share_cell(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return not_available;
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::uint64_t total_kernel_time(const Report& report) {
  std::uint64_t total = 0;
  for (const auto& kernel : report.kernels) total += kernel.total;
  return total;
}

// The index alone is enough, unless there are several hosts.
std::string gpu_cell(const Report& report, const DeviceRow& device) {
  const bool one_host = report.devices.front().host == report.devices.back().host;
  const std::string id = cell(device.metrics.device_id);
  return one_host ? id : cell(device.host) + ":" + id;
}

// Any one host's GPUs are all shown, but not a cluster's.
std::span<const DeviceRow> shown_devices(const Report& report, std::size_t top) {
  return std::span(report.devices)
      .first(std::min(report.devices.size(), std::max(top, least_gpu_rows)));
}

Paragraph title_of(const analysis::RunSummary& run) {
  std::vector<std::string> parts{format_duration(run.duration)};
  if (run.exit_status) parts.push_back(fmt::format("exit status {}", *run.exit_status));
  if (run.signal) {
    parts.push_back(fmt::format("ended by signal {} ({})", *run.signal,
                                strsignal(static_cast<int>(*run.signal))));
  }
  if (run.processes > 1) parts.push_back(count_of(run.processes, "", "CUDA processes"));
  return {fmt::format("{}: {}", shorten(printable(run.program.value_or("Trace")), 40),
                      join(parts, ", ")),
          Paragraph::title};
}

Table device_table(const Report& report, std::size_t top) {
  Table table{.columns = {{"GPU", Column::name},
                          {"Name", Column::name},
                          {"Kernels"},
                          {"Kernel time"},
                          {"Mean"},
                          {"Busy"},
                          {"Mean use"},
                          {"Mean power"},
                          {"Errors"}},
              .footnote = more_rows(report.devices.size(), shown_devices(report, top).size())};
  for (const DeviceRow& device : shown_devices(report, top)) {
    const DeviceMetrics& metrics = device.metrics;
    table.rows.push_back(
        {gpu_cell(report, device), cell(device.name), format_count(metrics.kernel_executions),
         format_duration(metrics.total_kernel_time.count()),
         cell(metrics.avg_kernel_time, [](auto time) { return format_duration(time.count()); }),
         format_duration(device.busy_time.count()),
         cell(device.mean_utilization, [](double use) { return fmt::format("{:.0f}%", use); }),
         cell(device.mean_watts, [](double watts) { return fmt::format("{:.0f} W", watts); }),
         cell(metrics.error_count, format_count)});
  }
  return table;
}

// Where not all fit, the straggler and the dead are shown before the rest.
Table rank_table(const Report& report, std::size_t top) {
  if (report.ranks.size() == 1 && report.ranks.front().nccl == 0) return {};
  std::vector<const analysis::RankRow*> shown;
  shown.reserve(report.ranks.size());
  for (const auto& rank : report.ranks) shown.push_back(&rank);
  std::stable_partition(shown.begin(), shown.end(),
                        [](const auto* rank) { return rank->straggler || !rank->death.empty(); });
  shown.resize(std::min(shown.size(), std::max(top, least_gpu_rows)));
  std::sort(shown.begin(), shown.end(), std::less());
  Table table{.columns = {{"Rank", Column::text},
                          {"Host", Column::name},
                          {"Kernels"},
                          {"Compute"},
                          {"NCCL"},
                          {"Overlap"},
                          {"Via host"},
                          {"Status", Column::text}},
              .footnote = more_rows(report.ranks.size(), shown.size())};
  for (const analysis::RankRow* rank : shown) {
    table.rows.push_back({cell(rank->rank), cell(rank->host), format_count(rank->kernels),
                          format_time(rank->compute), format_time(rank->nccl),
                          format_time(rank->overlap), format_time(rank->host_exchange),
                          rank->straggler ? "straggler" : rank->status()});
  }
  return table;
}

Table kernel_table(const Report& report, std::size_t top) {
  Table table{
      .columns =
          {{"Kernel", Column::name}, {"Count"}, {"Total"}, {"Mean"}, {"Median"}, {"p99"}, {"Max"}},
      .footnote = more_rows(report.kernels.size(), top)};
  std::vector<std::string_view> names;
  names.reserve(report.kernels.size());
  for (const auto& kernel : report.kernels) names.push_back(kernel.name);
  const std::vector<std::string> labels = distinct_labels(names);
  for (std::size_t rank = 0; rank < std::min(top, names.size()); ++rank) {
    const analysis::KernelRow& kernel = report.kernels[rank];
    table.rows.push_back({labels[rank], format_count(kernel.count),
                          kernel.mean ? format_time(kernel.total) : not_available,
                          cell(kernel.mean, format_time), cell(kernel.median, format_time),
                          cell(kernel.p99, format_time), cell(kernel.max, format_time)});
  }
  return table;
}

// The longest ranges, in tree order. A range is at least as long as those in it, so none is
// orphaned.
Table range_table(const Report& report, std::size_t top) {
  std::vector<const analysis::RangeRow*> shown;
  for (const auto& range : report.ranges) {
    if (range.kernels > 0) shown.push_back(&range);
  }
  Table table{.columns = {{"NVTX range", Column::name},
                          {"Kernels"},
                          {"Inherited"},
                          {"Kernel time"},
                          {"Share"}},
              .footnote = more_rows(shown.size(), top)};
  std::stable_sort(shown.begin(), shown.end(),
                   [](const auto* a, const auto* b) { return a->kernel_time > b->kernel_time; });
  shown.resize(std::min(top, shown.size()));
  std::sort(shown.begin(), shown.end(), std::less());
  const std::uint64_t total = total_kernel_time(report);
  for (const analysis::RangeRow* range : shown) {
    const std::string indent(2 * std::min<std::size_t>(range->path.size() - 1, 10), ' ');
    table.rows.push_back({indent + (range->domain ? *range->domain + ":" : "") + range->path.back(),
                          format_count(range->kernels), format_count(range->inherited_kernels),
                          format_time(range->kernel_time), share_cell(range->kernel_time, total)});
  }
  return table;
}

Table transfer_table(const Report& report, std::size_t top) {
  Table table{.columns = {{"GPU", Column::name},
                          {"Transfer", Column::text},
                          {"Count"},
                          {"Bytes"},
                          {"Time"},
                          {"Bandwidth"}}};
  constexpr std::array<const char*, model::direction_count> names{
      "other copies", "to device", "from device", "within device", "to or from a peer"};
  for (const DeviceRow& device : shown_devices(report, top)) {
    const auto add = [&](const char* name, const analysis::Transfers& transfers) {
      if (transfers.count == 0) return;
      table.rows.push_back({gpu_cell(report, device), name, format_count(transfers.count),
                            format_bytes(transfers.bytes),
                            transfers.time > 0 ? format_time(transfers.time) : not_available,
                            cell(analysis::bytes_per_second(transfers), format_rate)});
    };
    for (const std::size_t direction : {1, 2, 3, 4, 0})
      add(names[direction], device.copies[direction]);
    add("memset", device.memsets);
  }
  return table;
}

std::string peak_cell(const DeviceRow& device) {
  if (device.metrics.peak_memory_usage) return format_bytes(*device.metrics.peak_memory_usage);
  return cell(device.peak_memory_growth,
              [](auto bytes) { return "grew by " + format_bytes(bytes); });
}

Table memory_table(const Report& report, std::size_t top) {
  Table table{.columns = {{"GPU", Column::name},
                          {"Peak memory"},
                          {"Peak managed"},
                          {"Peak pinned"},
                          {"Allocations"},
                          {"Whole GPU, sampled"}}};
  for (const DeviceRow& device : shown_devices(report, top)) {
    table.rows.push_back(
        {gpu_cell(report, device), peak_cell(device), cell(device.peak_managed, format_bytes),
         cell(device.peak_pinned, format_bytes), cell(device.allocations, format_count),
         cell(device.peak_memory_sampled, format_bytes)});
  }
  return table;
}

Table error_table(const Report& report) {
  Table table{.columns = {{"GPU", Column::name},
                          {"Failed call", Column::name},
                          {"Error", Column::name},
                          {"Code"},
                          {"Count"}}};
  for (const auto& error : report.errors) {
    table.rows.push_back({cell(error.device_id), error.api, error.name, std::to_string(error.code),
                          format_count(error.count)});
  }
  return table;
}

Table unfinished_table(const Report& report, std::size_t top) {
  Table table{.columns = {{"Not known to have finished, oldest first", Column::name},
                          {"Process"},
                          {"Stream"},
                          {"Grid id"},
                          {"Range", Column::name}},
              .footnote = more_rows(report.unfinished.size(), top)};
  for (const auto& launch : report.unfinished) {
    if (table.rows.size() == top) break;
    table.rows.push_back({short_name(launch.name), std::to_string(launch.pid),
                          cell(launch.stream_id), cell(launch.grid_id),
                          join(launch.ranges, " > ")});
  }
  return table;
}

}  // namespace

Paragraph completeness_paragraph(const Completeness& completeness) {
  return {fmt::format("{}: {} recorded, {} without times, {} dropped.",
                      completeness.complete ? "Complete" : "Incomplete",
                      count_of(completeness.recorded, "kernel"), format_count(completeness.untimed),
                      format_count(completeness.dropped)),
          completeness.complete ? Paragraph::good : Paragraph::warning, completeness.reasons};
}

ReportSections report_sections(const Report& report, std::size_t top) {
  if (report.empty()) {
    return {.title = title_of(report.run),
            .completeness = {Paragraph{"Nothing was recorded.", Paragraph::warning,
                                       report.completeness.reasons}}};
  }
  ReportSections sections{.title = title_of(report.run),
                          .devices = {device_table(report, top), rank_table(report, top)},
                          .kernels = {kernel_table(report, top)},
                          .ranges = {range_table(report, top)},
                          .memory = {transfer_table(report, top), memory_table(report, top)},
                          .errors = {error_table(report), unfinished_table(report, top)},
                          .completeness = {completeness_paragraph(report.completeness)}};
  for (const auto& finding : report.findings)
    sections.findings.emplace_back(Paragraph{finding.message, Paragraph::warning});
  if (report.run.program_loads_cupti) {
    sections.completeness.emplace_back(
        Paragraph{"Warpsight held CUPTI, so any profiler in the program, such as torch.profiler, "
                  "got no GPU records."});
  }
  return sections;
}

Page report_page(const Report& report, std::size_t top) {
  const ReportSections all = report_sections(report, top);
  Page page{all.title};
  for (const Page* section : {&all.devices, &all.kernels, &all.ranges, &all.memory, &all.errors,
                              &all.findings, &all.completeness}) {
    page.insert(page.end(), section->begin(), section->end());
  }
  return page;
}

}  // namespace warpsight::views
