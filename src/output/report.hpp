#pragma once

#include "analysis/report.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

inline constexpr std::size_t default_top_rows = 10;

struct ReportSections {
  Paragraph title;
  Page devices, kernels, ranges, memory, errors, findings, completeness;
};

/// `top` limits the lists of kernels, ranges and unfinished launches.
ReportSections report_sections(const analysis::Report& report, std::size_t top);
Page report_page(const analysis::Report& report, std::size_t top);
void describe_report(const analysis::Report& report, Document& document);
void describe_row(Document& out, const analysis::DeviceRow& device);
void describe_row(Document& out, const analysis::KernelRow& kernel);
void describe_row(Document& out, const analysis::RangeRow& range);

Paragraph completeness_paragraph(const Completeness& completeness);
void describe_completeness(const Completeness& completeness, Document& document);

}  // namespace warpsight::output
