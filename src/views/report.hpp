#pragma once

#include "findings/assessment.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

inline constexpr std::size_t default_top_rows = 10;

struct ReportSection {
  /// Where HTML shows it. A `drawn` one is left to its script.
  enum Place { summary, problems, drawn, details };
  Place place{};
  std::string_view heading;
  render::Page page;
};

render::Paragraph report_title(const resolve::Run& run);
/// `top` limits the lists of kernels, ranges and unfinished launches.
std::vector<ReportSection> report_sections(const findings::Assessment& report, std::size_t top);
render::Page report_page(const findings::Assessment& report, std::size_t top);
void describe_report(const findings::Assessment& report, render::Document& out);

void describe_row(render::Document& out, const report::DeviceRow& device);
void describe_row(render::Document& out, const report::KernelRow& kernel);
void describe_row(render::Document& out, const report::RangeRow& range);
void describe_coverage(const resolve::Coverage& coverage, render::Document& out);
std::string message_of(const findings::Finding& finding);

}  // namespace warpsight::views
