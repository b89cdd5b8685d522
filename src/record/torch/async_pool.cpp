#include "record/torch/async_pool.hpp"

#include <array>
#include <map>
#include <mutex>
#include <unordered_map>

#include "driver/cuda.hpp"
#include "model/cuda_errors.hpp"
#include "record/torch/redirect.hpp"

namespace warpsight::record {
namespace {

struct Pools {
  struct Block {
    model::DeviceNumber device;
    std::int64_t bytes;
  };
  struct Totals {
    std::int64_t allocated = 0;
    std::int64_t reserved = model::no_value;
  };

  void (*tell)(const model::HeapChange&) noexcept;
  int (*allocate)(void** address, std::size_t bytes, void* stream);
  int (*release)(void* address, void* stream);

  std::mutex mutex;
  std::unordered_map<void*, Block> blocks;
  std::map<model::DeviceNumber, Totals> totals;
};

// Set before any hook is, and never freed.
Pools* pools = nullptr;

std::int64_t reserved_on(CUdevice device) {
  const driver::Cuda& cuda = driver::Cuda::get();
  CUmemoryPool pool = nullptr;
  cuuint64_t bytes = 0;
  const bool known =
      cuda.default_pool(&pool, device) == CUDA_SUCCESS &&
      cuda.pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes) == CUDA_SUCCESS;
  return known ? static_cast<std::int64_t>(bytes) : model::no_value;
}

// A graph's memory is not the pool's, and PyTorch does not count it either.
bool is_capturing(void* stream) {
  CUstreamCaptureStatus status{};
  return driver::Cuda::get().is_capturing(static_cast<CUstream>(stream), &status) == CUDA_SUCCESS &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// With no address, it was refused.
void note_allocation(void* address, std::int64_t bytes, void* stream) noexcept try {
  CUdevice current = 0;
  if (is_capturing(stream) || driver::Cuda::get().current_device(&current) != CUDA_SUCCESS) return;
  const auto device = static_cast<model::DeviceNumber>(current);
  const std::int64_t reserved = reserved_on(current);
  const std::scoped_lock lock(pools->mutex);
  Pools::Totals& totals = pools->totals[device];
  totals.reserved = reserved;
  if (address != nullptr) {
    pools->blocks[address] = {device, bytes};
    totals.allocated += bytes;
  }
  pools->tell({.bytes = bytes,
               .address = reinterpret_cast<std::uintptr_t>(address),
               .allocated = totals.allocated,
               .reserved = reserved,
               .device = device,
               .refused = address == nullptr});
} catch (const std::exception&) {  // It is ignored, and that tensor is not counted.
}

void note_release(void* address) noexcept try {
  const std::scoped_lock lock(pools->mutex);
  const auto block = pools->blocks.extract(address);
  if (!block) return;
  const auto [device, bytes] = block.mapped();
  Pools::Totals& totals = pools->totals[device];
  totals.allocated -= bytes;
  pools->tell({.bytes = -bytes,
               .address = reinterpret_cast<std::uintptr_t>(address),
               .allocated = totals.allocated,
               .reserved = totals.reserved,
               .device = device});
} catch (const std::exception&) {  // It is ignored, and that tensor seems to live on.
}

int on_allocate(void** address, std::size_t bytes, void* stream) {
  const int result = pools->allocate(address, bytes, stream);
  if (bytes > 0 && (result == 0 || result == model::out_of_memory_error))
    note_allocation(result == 0 ? *address : nullptr, static_cast<std::int64_t>(bytes), stream);
  return result;
}

// It is noted first, since another thread can get the address as soon as it is free.
int on_release(void* address, void* stream) {
  note_release(address);
  return pools->release(address, stream);
}

}  // namespace

void watch_async_pool(const std::filesystem::path& allocator,
                      void (*tell)(const model::HeapChange&) noexcept) {
  const driver::SharedLibrary library(allocator);
  std::array<Redirect, 2> hooks{{{"cudaFreeAsync", reinterpret_cast<void*>(on_release)},
                                 {"cudaMallocAsync", reinterpret_cast<void*>(on_allocate)}}};
  pools = new Pools{tell, library.optional(hooks[1].symbol), library.optional(hooks[0].symbol)};
  if (pools->allocate != nullptr && pools->release != nullptr &&
      driver::Cuda::get().pool_attribute != nullptr)
    redirect_calls(allocator, allocator.filename().c_str(), hooks);
}

}  // namespace warpsight::record
