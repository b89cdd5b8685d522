#pragma once

#include "base/output_file.hpp"
#include "findings/assessment.hpp"
#include "render/page.hpp"
#include "timeline/overview.hpp"
#include "timeline/stack_times.hpp"
#include "views/source_listing.hpp"

namespace warpsight::views {

struct DrawnReport {
  findings::Assessment report;
  timeline::Overview overview;
  timeline::StackTree stacks;
  timeline::StackTree host_stacks;
  std::vector<ListedFile> sources;

  void forget_source() {
    report.forget_source();
    sources.clear();
  }
};

/// Reads the source once for both.
DrawnReport read_to_draw(const model::Source& source, const report::OwnCode& own = {},
                         const resolve::StepChoice& steps = {});

/// One file of under 5 MB that needs no network.
void write_html_report(DrawnReport drawn, OutputFile& out);

/// Any other result, in the report's style.
void write_html_page(const render::Page& page, OutputFile& out);

}  // namespace warpsight::views
