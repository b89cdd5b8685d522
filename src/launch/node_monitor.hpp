#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace warpsight::launch {

/// The other end of record/core/node_job.hpp, whose socket is standard input. It returns when
/// process `pid` has ended. `is_empty` tells a capture in which no GPU was used, which is deleted.
/// Throws Error where it cannot record, and the job then goes on unrecorded.
void monitor_node_job(std::uint32_t pid, const std::string& job_id,
                      const std::function<bool(const std::filesystem::path&)>& is_empty);

}  // namespace warpsight::launch
