#pragma once

namespace warpsight::cli {

/// See launch/node_monitor.hpp. Users do not call it, so it is no Command.
[[noreturn]] void run_node_monitor(const char* pid, const char* job_id);

}  // namespace warpsight::cli
