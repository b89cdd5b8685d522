#pragma once

#include "base/output_file.hpp"
#include "findings/assessment.hpp"
#include "timeline/overview.hpp"

namespace warpsight::views {

struct DrawnReport {
  findings::Assessment report;
  timeline::Overview overview;
};

/// Reads the source once for both.
DrawnReport read_to_draw(const model::Source& source);

/// One file of under 5 MB that needs no network.
void write_html_report(const findings::Assessment& report, timeline::Overview overview,
                       OutputFile& out);

}  // namespace warpsight::views
