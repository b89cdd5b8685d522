#pragma once

#include <array>
#include <optional>

#include "analysis/report.hpp"
#include "analysis/timelines.hpp"
#include "analysis/waste.hpp"
#include "model/source.hpp"

namespace warpsight::analysis {

/// Of the samples in which the GPU was working, those in which its clocks were held back.
struct HeldClocks {
  void add(const model::Sample& sample);

  std::uint64_t working = 0;
  std::uint64_t held = 0;
  double lost = 0;  // The sum of the parts of the full clock that were missing.
  model::Throttle worst{};
  std::uint32_t lowest_mhz = model::no_id;
  std::uint32_t max_mhz = 0;
};

/// The figures of one physical GPU, over all processes that used it.
class DeviceTally {
 public:
  /// `index` counts the tallies of one analysis.
  DeviceTally(const std::string& host, std::uint32_t index);
  [[nodiscard]] std::uint32_t index() const { return index_; }

  void describe(const model::DeviceInfo& info, const model::Dictionary& dictionary);
  /// A GPU that was only sampled is left out of reports.
  void used_by(const model::Process& process);
  [[nodiscard]] bool used() const { return row_.used; }
  [[nodiscard]] std::optional<std::uint32_t> shown_id() const { return row_.metrics.device_id; }

  void add(const model::Kernel& kernel);
  void add(const model::KernelTotal& total) { kernels_.add(total); }
  void add(const model::TransferTotal& total);
  void add(const model::MemoryTotal& total);
  void add(const model::MemoryChange& change);
  void add(const model::Sample& sample);
  void count_errors(std::uint64_t count) { errors_ += count; }
  void settle(std::int64_t time);
  /// No more events will come.
  void finish();

  [[nodiscard]] DeviceRow row() const;
  [[nodiscard]] bool has_uuid() const { return row_.uuid.has_value(); }
  /// 0 where it is not known.
  [[nodiscard]] std::uint32_t multiprocessors() const { return row_.multiprocessors; }
  [[nodiscard]] const HeldClocks& held_clocks() const { return held_clocks_; }

  WasteSweep waste;

 private:
  struct Mean {
    double sum = 0;
    std::uint64_t count = 0;
    void add(double value);
    [[nodiscard]] std::optional<double> value() const;
  };

  DeviceRow row_;
  std::uint32_t index_;
  HeldClocks held_clocks_;
  bool allocations_known_ = true;
  bool started_late_ = false;
  bool errors_known_ = true;
  model::KernelTotal kernels_;
  std::uint64_t allocations_ = 0;
  std::uint64_t errors_ = 0;
  BusyTime busy_;
  std::array<PeakLevel, model::memory_kind_count> memory_;
  std::array<std::uint64_t, model::memory_kind_count> earlier_peaks_{};
  Mean utilization_;
  Mean watts_;
  std::int64_t latest_sample_ = 0;
};

}  // namespace warpsight::analysis
