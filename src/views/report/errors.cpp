#include "views/report/section.hpp"

namespace warpsight::views {
namespace {

Table error_table(const Assessment& report) {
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

Table unfinished_table(const Assessment& report, std::size_t top) {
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

void describe_problem(Document& out, const report::ErrorRow& error) {
  out.field("api", error.api);
  out.field("code", error.code);
  out.field("name", error.name);
  out.field("count", error.count);
  out.field("device_id", error.device_id);
  out.field("retried", error.retried);
  out.field("files", error.files);
  out.field("requested_bytes", error.requested_bytes);
  out.list("live_memory", error.live_memory, [&](const report::Holder& live) {
    out.field("ranges", live.ranges);
    out.field("bytes", live.bytes);
  });
}

void describe_problem(Document& out, const report::UnfinishedRow& launch) {
  out.field("name", launch.name);
  out.field("stream_id", launch.stream_id);
  out.field("grid_id", launch.grid_id);
  out.field("correlation_id", launch.correlation_id);
  out.field("pid", launch.pid);
  out.field("ranges", launch.ranges);
}

}  // namespace

Page errors_page(const Assessment& report, std::size_t top) {
  Page page{error_table(report)};
  for (const report::ErrorRow& error : report.errors) {
    if (error.retried == 0) continue;
    page.emplace_back(
        Paragraph{fmt::format("{} failed {} and then succeeded on a retry. The program went on, "
                              "but the GPU's memory was nearly full.",
                              error.api, count_of(error.retried, "time"))});
  }
  page.emplace_back(unfinished_table(report, top));
  return page;
}

void describe_errors(const Assessment& report, Document& out) {
  out.list("errors", report.errors, [&](const auto& row) { describe_problem(out, row); });
  out.list("unfinished", report.unfinished, [&](const auto& row) { describe_problem(out, row); });
}

}  // namespace warpsight::views
