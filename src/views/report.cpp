#include <cstring>

#include "views/report/section.hpp"

namespace warpsight::views {

Paragraph report_title(const resolve::Run& run) {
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

std::vector<ReportSection> report_sections(const Assessment& report, const Layout& layout) {
  if (report.empty()) return {{.page = completeness_page(report, layout)}};
  return {
#define SECTION(name, place, heading) {ReportSection::place, heading, name##_page(report, layout)},
#include "views/report/sections.inc"
#undef SECTION
  };
}

Page report_page(const Assessment& report, const Layout& layout) {
  Page page{report_title(report.run)};
  for (const ReportSection& section : report_sections(report, layout))
    page.insert(page.end(), section.page.begin(), section.page.end());
  return page;
}

void describe_report(const Assessment& report, Document& out) {
#define SECTION(name, place, heading) describe_##name(report, out);
#include "views/report/sections.inc"
#undef SECTION
}

}  // namespace warpsight::views
