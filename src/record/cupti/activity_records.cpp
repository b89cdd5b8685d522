#include "record/cupti/activity_records.hpp"

#include <algorithm>

#include "model/cuda_calls.hpp"

namespace warpsight::record {
namespace {

constexpr std::uint32_t cupti_12_8 = 26;

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <class Record>
model::GpuWork work_of(const Record& record) {
  const bool timed = record.start != CUPTI_TIMESTAMP_UNKNOWN && record.end >= record.start;
  model::GpuWork work{
      .start = timed ? static_cast<std::int64_t>(record.start) : 0,
      .duration = timed ? static_cast<std::int64_t>(record.end - record.start) : model::no_value,
      .correlation = model::Correlation{record.correlationId},
      .device = model::DeviceNumber{record.deviceId},
      .context = model::ContextId{record.contextId},
      .stream = model::StreamId{record.streamId}};
  if constexpr (requires { record.graphNodeId; })
    work.graph_node = model::NodeId{record.graphNodeId};
  return work;
}

template <class Record>
model::Copy plain_copy_of(const Record& record) {
  return {work_of(record),
          record.bytes,
          1,
          model::direction_of_copy_kind(record.copyKind),
          record.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
              record.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
          (record.flags & CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC) != 0};
}

void add_migration(const CUpti_ActivityUnifiedMemoryCounter2& record, model::Batch& batch) {
  using enum model::Direction;
  const auto start = static_cast<std::int64_t>(record.start);
  const auto duration = static_cast<std::int64_t>(record.end - record.start);
  if (start <= 0) return;
  const auto add_copy = [&](model::Direction direction, std::uint32_t device) {
    model::Copy& copy = batch.copies.emplace_back();
    std::tie(copy.start, copy.duration) = std::pair(start, std::max<std::int64_t>(duration, 0));
    copy.device = model::DeviceNumber{device};
    copy.bytes = record.value;
    copy.direction = direction;
    copy.migration = model::migration_of_cause(record.flags);
    copy.address = record.address;
  };
  switch (record.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
      return add_copy(to_device, record.dstId);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
      return add_copy(from_device, record.srcId);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
      return add_copy(peer, record.dstId);
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
      return batch.page_faults.push_back({.start = start, .address = record.address});
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
      return batch.page_faults.push_back({start, std::max<std::int64_t>(duration, 0),
                                          model::DeviceNumber{record.srcId}, record.address,
                                          record.value});
    default:
      return;
  }
}

}  // namespace

std::optional<model::Correlation> correlation_of_work(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return work_of(as<CUpti_ActivityKernel9>(record)).correlation;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return work_of(as<CUpti_ActivityMemcpy5>(record)).correlation;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return work_of(as<CUpti_ActivityMemcpyPtoP4>(record)).correlation;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return work_of(as<CUpti_ActivityMemset4>(record)).correlation;
    default:
      return std::nullopt;
  }
}

ActivityDecoder::ActivityDecoder(const driver::Cupti& cupti, const Subscription& subscription,
                                 model::Dictionary& dictionary)
    : subscription_(&subscription),
      dictionary_(&dictionary),
      copies_are_batched_(cupti.api_version() >= cupti_12_8) {}

model::Kernel ActivityDecoder::kernel_of(const CUpti_ActivityKernel9& record) {
  const auto size = [](std::int32_t value) { return static_cast<std::uint32_t>(value); };
  model::Kernel kernel{work_of(record)};
  kernel.name = names_.intern(record.name, *dictionary_);
  kernel.graph = record.graphId;
  kernel.grid_id = static_cast<std::uint64_t>(record.gridId);
  kernel.grid_x = size(record.gridX);
  kernel.grid_y = size(record.gridY);
  kernel.grid_z = size(record.gridZ);
  kernel.block_x = size(record.blockX);
  kernel.block_y = size(record.blockY);
  kernel.block_z = size(record.blockZ);
  kernel.cluster_x = record.clusterX;
  kernel.cluster_y = record.clusterY;
  kernel.cluster_z = record.clusterZ;
  kernel.registers = record.registersPerThread;
  kernel.static_shared_bytes = size(record.staticSharedMemory);
  kernel.dynamic_shared_bytes = size(record.dynamicSharedMemory);
  return kernel;
}

model::Kernel ActivityDecoder::kernel_of(const CUpti_ActivityGraphTrace& record) {
  model::Kernel replay{work_of(record)};
  replay.name = dictionary_->intern(model::whole_graph_name);
  replay.graph = record.graphId;
  return replay;
}

void ActivityDecoder::follow(std::span<const model::Launch> launches) {
  // Far more than a GPU can have queued. Launches that failed are never taken out.
  constexpr std::size_t most_replays = 1 << 20;
  if (!expects_whole_graphs_) return;
  if (replays_.size() > most_replays) replays_.clear();
  for (const model::Launch& launch : launches) {
    if (launch.graph) replays_.insert(launch.correlation);
  }
}

model::Copy ActivityDecoder::copy_of(const CUpti_Activity& record) const {
  model::Copy copy = plain_copy_of(as<CUpti_ActivityMemcpy5>(record));
  if (copies_are_batched_) {
    copy.count = std::max(std::uint64_t{as<CUpti_ActivityMemcpy6>(record).copyCount}, copy.count);
  }
  return copy;
}

void ActivityDecoder::decode(std::span<std::uint8_t> buffer, model::Batch& batch) {
  for_each_record(*subscription_, buffer, [&](const CUpti_Activity& record) {
    if (is_kernel(record)) {
      batch.kernels.push_back(kernel_of(as<CUpti_ActivityKernel9>(record)));
    } else if (record.kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
      const model::Kernel replay = kernel_of(as<CUpti_ActivityGraphTrace>(record));
      if (replays_.erase(replay.correlation) > 0) batch.kernels.push_back(replay);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      batch.copies.push_back(copy_of(record));
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      batch.copies.push_back(plain_copy_of(as<CUpti_ActivityMemcpyPtoP4>(record)));
    } else if (record.kind == migration_kind) {
      add_migration(as<CUpti_ActivityUnifiedMemoryCounter2>(record), batch);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto& memset = as<CUpti_ActivityMemset4>(record);
      batch.memsets.push_back(
          {work_of(memset), memset.bytes, (memset.flags & CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC) != 0});
    }
  });
}

}  // namespace warpsight::record
