// Each takes all the events of the log. They throw Error where the file cannot be written.
#pragma once

#include "analysis/event_log.hpp"
#include "base/output_file.hpp"

namespace warpsight::exports {

void write_perfetto(analysis::EventLog& log, OutputFile& out);
/// Trace-event JSON in PyTorch's dialect.
void write_chrome(analysis::EventLog& log, OutputFile& out);
void write_sqlite(analysis::EventLog& log, OutputFile& out);

}  // namespace warpsight::exports
