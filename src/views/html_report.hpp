#pragma once

#include "analysis/overview.hpp"
#include "base/output_file.hpp"

namespace warpsight::views {

/// One file of under 5 MB that needs no network.
void write_html_report(analysis::Overview overview, OutputFile& out);

}  // namespace warpsight::views
