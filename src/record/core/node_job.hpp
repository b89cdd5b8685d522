// A process that no `run` started, on a node where every job is recorded.
//
// It starts a monitor, which is the `warpsight` command and does what `run` does: it makes the
// capture, reads the GPUs and names native frames. The two share a socket. The monitor sends the
// recorder's settings, and ends when the process sends its exit status or is gone.
#pragma once

namespace warpsight::record {

/// If the node asks for it and a monitor answers, `environment_value` gives the settings from then
/// on. Call it before the recorder's exit handlers are registered.
void join_node();

}  // namespace warpsight::record
