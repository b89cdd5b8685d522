#pragma once

#include "analysis/report.hpp"
#include "render/document.hpp"
#include "render/page.hpp"

namespace warpsight::views {

inline constexpr std::size_t default_top_rows = 10;

struct ReportSections {
  render::Paragraph title;
  render::Page devices, kernels, ranges, memory, errors, findings, completeness;
};

/// `top` limits the lists of kernels, ranges and unfinished launches.
ReportSections report_sections(const analysis::Report& report, std::size_t top);
render::Page report_page(const analysis::Report& report, std::size_t top);
void describe_report(const analysis::Report& report, render::Document& document);
void describe_row(render::Document& out, const analysis::DeviceRow& device);
void describe_row(render::Document& out, const analysis::KernelRow& kernel);
void describe_row(render::Document& out, const analysis::RangeRow& range);

render::Paragraph completeness_paragraph(const Completeness& completeness);
void describe_completeness(const Completeness& completeness, render::Document& document);

}  // namespace warpsight::views
