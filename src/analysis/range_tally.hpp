#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace warpsight::analysis {

/// The names of a path's ranges, outermost first.
std::vector<std::string> range_names(const model::Dictionary& dictionary, model::PathId path);

/// Kernels and GPU time for each path of NVTX ranges.
class RangeTally {
 public:
  explicit RangeTally(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  void add(const model::Range& range);
  void add(const model::Kernel& kernel, model::PathId path, bool inherited);
  [[nodiscard]] std::vector<RangeRow> rows() const;

 private:
  struct Totals {
    std::uint64_t occurrences = 0;
    std::uint64_t kernels = 0;
    std::uint64_t kernel_time = 0;
    std::uint64_t inherited = 0;
  };
  Totals& totals_of(model::PathId path);

  const model::Dictionary* dictionary_;
  std::vector<Totals> by_path_;
};

}  // namespace warpsight::analysis
