// Each takes all the events of the log. They throw Error where the file cannot be written.
#pragma once

#include "base/output_file.hpp"
#include "export/event_log.hpp"
#include "resolve/own_code.hpp"
#include "timeline/stack_times.hpp"

namespace warpsight::exports {

void write_perfetto(EventLog& log, OutputFile& out);
/// Trace-event JSON in PyTorch's dialect.
void write_chrome(EventLog& log, OutputFile& out);
void write_sqlite(EventLog& log, OutputFile& out);

/// What profiles are written from. It needs no time order, so no event is kept.
struct StackProfile {
  timeline::StackTree tree;
  std::unique_ptr<EventLog> log;
};
StackProfile stack_profile(const model::Source& source, const Cut& cut,
                           const resolve::OwnCode& own);

void write_pprof(const StackProfile& source, OutputFile& out);
/// A line for each stack: its frames from the outermost, joined by `;`, and its nanoseconds.
void write_folded(const timeline::StackTree& tree, OutputFile& out);

}  // namespace warpsight::exports
