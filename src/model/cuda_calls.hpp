// What a CUDA call is, judged by its name, which every source has and every release keeps.
#pragma once

#include <string_view>

#include "model/events.hpp"

namespace warpsight::model {

/// The name as programs spell it: `cudaMemcpy_ptds_v7000` gives `cudaMemcpy`.
std::string_view plain_call_name(std::string_view name);

/// These take plain names.
CallRole role_of_call(std::string_view name);
bool is_runtime_call(std::string_view name);
bool is_graph_launch(std::string_view name);
/// Whether failing is one of the call's ordinary answers, as it is for getters and queries.
bool is_probe(std::string_view name);

/// `kind` is a CUpti_ActivityMemcpyKind. CUDA arrays count as device memory.
Direction direction_of_copy_kind(std::int64_t kind);
/// From a CUpti_ActivityUnifiedMemoryMigrationCause, whose numbers Nsight Systems has too.
constexpr Migration migration_of_cause(std::int64_t cause) {
  enum : std::uint8_t { user = 1, eviction = 4 };
  return cause == user       ? Migration::prefetch
         : cause == eviction ? Migration::eviction
                             : Migration::fault;
}

}  // namespace warpsight::model
