// Follows PyTorch's cudaMallocAsync backend, which tells its profiler nothing. Each of its tensors
// is one call of the runtime, and those calls are passed on.
#pragma once

#include <filesystem>

#include "model/heap_ledger.hpp"

namespace warpsight::record {

/// Call it once. `tell` gets each change with the pool's totals, on the thread that made it.
void watch_async_pool(const std::filesystem::path& allocator,
                      void (*tell)(const model::HeapChange&) noexcept);

}  // namespace warpsight::record
