#pragma once

#include "analysis/report.hpp"
#include "output/document.hpp"
#include "output/page.hpp"

namespace warpsight::output {

inline constexpr std::size_t default_top_rows = 10;

/// `top` limits the lists of kernels, ranges and unfinished launches.
Page report_page(const analysis::Report& report, std::size_t top);
void describe_report(const analysis::Report& report, Document& document);

Paragraph completeness_paragraph(const Completeness& completeness);
void describe_completeness(const Completeness& completeness, Document& document);

}  // namespace warpsight::output
