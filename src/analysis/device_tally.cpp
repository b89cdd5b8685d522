#include "analysis/device_tally.hpp"

#include <algorithm>

namespace warpsight::analysis {
namespace {

void add_transfer(Transfers& totals, const trace::GpuWork& work, std::uint64_t count,
                  std::uint64_t bytes) {
  totals.count += count;
  totals.bytes += bytes;
  if (!work.timed()) return;
  totals.time += static_cast<std::uint64_t>(work.duration);
  totals.timed_bytes += bytes;
}

std::chrono::nanoseconds as_duration(std::uint64_t time) {
  return std::chrono::nanoseconds(static_cast<std::int64_t>(time));
}

}  // namespace

void DeviceTally::Mean::add(double value) {
  sum += value;
  ++count;
}

std::optional<double> DeviceTally::Mean::value() const {
  return count == 0 ? std::nullopt : std::optional(sum / static_cast<double>(count));
}

DeviceTally::DeviceTally(const std::string& host) {
  if (!host.empty()) row_.host = host;
}

void DeviceTally::describe(const trace::DeviceInfo& info, const trace::Dictionary& dictionary) {
  if (!row_.uuid) row_.uuid = text_or_none(dictionary, info.uuid);
  if (!row_.name) row_.name = text_or_none(dictionary, info.name);
  if (!row_.metrics.device_id) row_.metrics.device_id = trace::known_id(info.shown_id);
}

void DeviceTally::used_by(const trace::Process& process) {
  used_ = true;
  allocations_known_ = allocations_known_ && process.sees_allocations;
  started_late_ = started_late_ || process.started_late;
  errors_known_ = errors_known_ && process.sees_failures;
}

void DeviceTally::add(const trace::Kernel& kernel) {
  ++row_.metrics.kernel_executions;
  if (!kernel.timed()) return;
  ++timed_kernels_;
  kernel_time_ += static_cast<std::uint64_t>(kernel.duration);
  busy_.add(kernel.start, kernel.end());
}

void DeviceTally::add(const trace::Copy& copy) {
  const std::size_t direction = trace::index_of(copy.direction);
  add_transfer(row_.copies[direction < row_.copies.size() ? direction : 0], copy, copy.count,
               copy.bytes);
}

void DeviceTally::add(const trace::Memset& memset) {
  add_transfer(row_.memsets, memset, 1, memset.bytes);
}

void DeviceTally::add(const trace::MemoryChange& change) {
  if (trace::index_of(change.kind) >= memory_.size()) return;
  memory_[trace::index_of(change.kind)].add(change.time, change.bytes);
  if (change.bytes > 0) ++allocations_;
}

void DeviceTally::add(const trace::Sample& sample) {
  if (sample.utilization >= 0 && sample.time >= latest_sample_) {
    latest_sample_ = sample.time;
    row_.metrics.current_utilization = static_cast<double>(sample.utilization);
  }
  if (sample.on_demand) return;
  if (sample.utilization >= 0) utilization_.add(static_cast<double>(sample.utilization));
  if (sample.milliwatts >= 0) watts_.add(static_cast<double>(sample.milliwatts) / 1000);
  if (sample.memory_used >= 0) {
    row_.peak_memory_sampled = std::max(row_.peak_memory_sampled.value_or(0),
                                        static_cast<std::uint64_t>(sample.memory_used));
  }
}

void DeviceTally::settle(std::int64_t time) {
  busy_.settle(time);
  for (PeakLevel& level : memory_) level.settle(time);
}

DeviceRow DeviceTally::row() const {
  using trace::index_of;
  DeviceRow row = row_;
  DeviceMetrics& metrics = row.metrics;
  metrics.total_kernel_time = as_duration(kernel_time_);
  if (timed_kernels_ > 0) metrics.avg_kernel_time = as_duration(kernel_time_ / timed_kernels_);
  metrics.memory_transfers_to_device = row.copies[index_of(trace::Direction::to_device)].count;
  metrics.bytes_to_device = row.copies[index_of(trace::Direction::to_device)].bytes;
  metrics.memory_transfers_from_device = row.copies[index_of(trace::Direction::from_device)].count;
  metrics.bytes_from_device = row.copies[index_of(trace::Direction::from_device)].bytes;
  if (errors_known_) metrics.error_count = errors_;
  row.untimed_kernels = metrics.kernel_executions - timed_kernels_;
  if (allocations_known_) {
    row.peak_memory_growth = memory_[index_of(trace::MemoryKind::device)].result();
    row.allocations = allocations_;
  }
  if (allocations_known_ && !started_late_) {
    metrics.peak_memory_usage = row.peak_memory_growth;
    row.peak_managed = memory_[index_of(trace::MemoryKind::managed)].result();
    row.peak_pinned = memory_[index_of(trace::MemoryKind::pinned)].result();
  }
  row.busy_time = as_duration(busy_.result());
  row.mean_utilization = utilization_.value();
  row.mean_watts = watts_.value();
  return row;
}

}  // namespace warpsight::analysis
