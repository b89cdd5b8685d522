// What changed between two reports.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace warpsight::report {

/// One side is null for a row that is new, or that vanished.
template <class Row>
struct Change {
  const Row* before = nullptr;
  const Row* after = nullptr;
  [[nodiscard]] const Row& latest() const { return after != nullptr ? *after : *before; }
};

struct TotalChange {
  std::string name;
  std::optional<std::uint64_t> before;
  std::optional<std::uint64_t> after;
  bool regressed = false;
};

struct NewError {
  std::string api;
  std::string name;
  std::int64_t more = 0;
};

/// It points into both reports.
struct Comparison {
  const Report* before = nullptr;
  const Report* after = nullptr;
  std::optional<double> limit_percent;
  TotalChange kernel_time{"total_kernel_time_ns"};
  TotalChange bytes_moved{"bytes_moved"};
  TotalChange peak_memory{"peak_memory_usage"};
  TotalChange errors{"error_count"};
  /// It varies too much with the host to count as a regression.
  TotalChange duration{"duration_ns"};
  std::vector<Change<DeviceRow>> devices;
  /// These have the largest change of time first.
  std::vector<Change<LineRow>> lines;
  std::vector<Change<KernelRow>> kernels;
  std::vector<Change<RangeRow>> ranges;
  std::vector<NewError> new_errors;

  [[nodiscard]] bool regressed() const {
    return kernel_time.regressed || bytes_moved.regressed || peak_memory.regressed ||
           errors.regressed;
  }
};

/// Without `limit_percent`, nothing counts as a regression.
Comparison compare(const Report& before, const Report& after, std::optional<double> limit_percent);

}  // namespace warpsight::report
