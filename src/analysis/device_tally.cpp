#include "analysis/device_tally.hpp"

#include <algorithm>

namespace warpsight::analysis {
namespace {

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

void HeldClocks::add(const model::Sample& sample) {
  if (sample.utilization <= 0) return;
  ++working;
  if (sample.throttle == model::Throttle::none || sample.throttle > model::Throttle::hardware ||
      sample.sm_mhz >= sample.max_sm_mhz) {
    return;
  }
  const double missing = 1 - static_cast<double>(sample.sm_mhz) / sample.max_sm_mhz;
  // A healthy GPU under full load sits at its power limit, some way below its highest clock.
  if (sample.throttle < model::Throttle::heat && missing < 0.35) return;
  ++held;
  lost += missing;
  worst = std::max(worst, sample.throttle);
  lowest_mhz = std::min(lowest_mhz, sample.sm_mhz);
  max_mhz = sample.max_sm_mhz;
}

DeviceTally::DeviceTally(const std::string& host, std::uint32_t index) : index_(index) {
  if (!host.empty()) row_.host = host;
}

void DeviceTally::describe(const model::DeviceInfo& info, const model::Dictionary& dictionary) {
  if (!row_.uuid) row_.uuid = text_or_none(dictionary, info.uuid);
  if (!row_.name) row_.name = text_or_none(dictionary, info.name);
  if (!row_.metrics.device_id) row_.metrics.device_id = model::known_id(info.shown_id);
  row_.multiprocessors = model::known_id(info.multiprocessors).value_or(row_.multiprocessors);
}

void DeviceTally::used_by(const model::Process& process) {
  row_.used = true;
  allocations_known_ = allocations_known_ && process.sees_allocations;
  started_late_ = started_late_ || process.started_late;
  errors_known_ = errors_known_ && process.sees_failures;
}

void DeviceTally::add(const model::Kernel& kernel) {
  kernels_.add(model::KernelTotal::of(kernel));
  if (kernel.timed()) busy_.add(kernel.start, kernel.end());
}

void DeviceTally::add(const model::TransferTotal& total) {
  const std::size_t direction = model::index_of(total.direction);
  (total.memset ? row_.memsets : row_.copies[direction < row_.copies.size() ? direction : 0])
      .add(total);
}

void DeviceTally::add(const model::MemoryTotal& total) {
  if (model::index_of(total.kind) >= memory_.size()) return;
  std::uint64_t& peak = earlier_peaks_[model::index_of(total.kind)];
  peak = std::max(peak, total.peak);
  allocations_ += total.allocations;
}

void DeviceTally::add(const model::MemoryChange& change) {
  if (model::index_of(change.kind) >= memory_.size()) return;
  memory_[model::index_of(change.kind)].add(change.time, change.bytes);
  if (change.bytes > 0 && !change.carried) ++allocations_;
}

void DeviceTally::add(const model::Sample& sample) {
  if (sample.utilization >= 0 && sample.time >= latest_sample_) {
    latest_sample_ = sample.time;
    row_.metrics.current_utilization = static_cast<double>(sample.utilization);
  }
  if (sample.on_demand) return;
  held_clocks_.add(sample);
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
  waste.settle(time);
}

void DeviceTally::finish() {
  busy_.finish();
  for (PeakLevel& level : memory_) level.finish();
  waste.finish();
}

DeviceRow DeviceTally::row() const {
  using model::index_of;
  DeviceRow row = row_;
  DeviceMetrics& metrics = row.metrics;
  const auto peak = [this](model::MemoryKind kind) {
    return std::max(memory_[index_of(kind)].result(), earlier_peaks_[index_of(kind)]);
  };
  metrics.kernel_executions = kernels_.count;
  metrics.total_kernel_time = as_duration(kernels_.time);
  if (kernels_.timed > 0) metrics.avg_kernel_time = as_duration(kernels_.time / kernels_.timed);
  metrics.memory_transfers_to_device = row.copies[index_of(model::Direction::to_device)].count;
  metrics.bytes_to_device = row.copies[index_of(model::Direction::to_device)].bytes;
  metrics.memory_transfers_from_device = row.copies[index_of(model::Direction::from_device)].count;
  metrics.bytes_from_device = row.copies[index_of(model::Direction::from_device)].bytes;
  if (errors_known_) metrics.error_count = errors_;
  row.untimed_kernels = kernels_.count - kernels_.timed;
  if (allocations_known_) {
    row.peak_memory_growth = peak(model::MemoryKind::device);
    row.allocations = allocations_;
  }
  if (allocations_known_ && !started_late_) {
    metrics.peak_memory_usage = row.peak_memory_growth;
    row.peak_managed = peak(model::MemoryKind::managed);
    row.peak_pinned = peak(model::MemoryKind::pinned);
  }
  row.busy_time = as_duration(busy_.result());
  row.mean_utilization = utilization_.value();
  row.mean_watts = watts_.value();
  return row;
}

}  // namespace warpsight::analysis
