// Each takes all the events of the log. They throw Error where the file cannot be written.
#pragma once

#include "base/output_file.hpp"
#include "export/event_log.hpp"

namespace warpsight::exports {

void write_perfetto(EventLog& log, OutputFile& out);
/// Trace-event JSON in PyTorch's dialect.
void write_chrome(EventLog& log, OutputFile& out);
void write_sqlite(EventLog& log, OutputFile& out);

}  // namespace warpsight::exports
