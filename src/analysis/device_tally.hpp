#pragma once

#include <array>
#include <optional>

#include "analysis/report.hpp"
#include "analysis/timelines.hpp"
#include "trace/source.hpp"

namespace warpsight::analysis {

/// The figures of one physical GPU, over all processes that used it.
class DeviceTally {
 public:
  explicit DeviceTally(const std::string& host);

  void describe(const trace::DeviceInfo& info, const trace::Dictionary& dictionary);
  /// A GPU that was only sampled is left out of reports.
  void used_by(const trace::Process& process);
  [[nodiscard]] bool used() const { return used_; }
  [[nodiscard]] std::optional<std::uint32_t> shown_id() const { return row_.metrics.device_id; }

  void add(const trace::Kernel& kernel);
  void add(const trace::KernelTotal& total) { kernels_.add(total); }
  void add(const trace::TransferTotal& total);
  void add(const trace::MemoryTotal& total);
  void add(const trace::MemoryChange& change);
  void add(const trace::Sample& sample);
  void count_errors(std::uint64_t count) { errors_ += count; }
  void settle(std::int64_t time);

  [[nodiscard]] DeviceRow row() const;

 private:
  struct Mean {
    double sum = 0;
    std::uint64_t count = 0;
    void add(double value);
    [[nodiscard]] std::optional<double> value() const;
  };

  DeviceRow row_;
  bool used_ = false;
  bool allocations_known_ = true;
  bool started_late_ = false;
  bool errors_known_ = true;
  trace::KernelTotal kernels_;
  std::uint64_t allocations_ = 0;
  std::uint64_t errors_ = 0;
  BusyTime busy_;
  std::array<PeakLevel, trace::memory_kind_count> memory_;
  std::array<std::uint64_t, trace::memory_kind_count> earlier_peaks_{};
  Mean utilization_;
  Mean watts_;
  std::int64_t latest_sample_ = 0;
};

}  // namespace warpsight::analysis
