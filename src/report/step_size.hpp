// Step times by how much the steps worked on.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "model/step_size.hpp"
#include "report/distribution.hpp"

namespace warpsight::report {

using model::StepSize;

/// Steps whose sizes are within a factor of two.
struct SizeRow {
  StepSize least;
  StepSize most;
  std::uint64_t count = 0;
  std::uint64_t median = 0;
};

class TimesBySize {
 public:
  void add(StepSize size, std::uint64_t duration);
  /// Smallest first.
  [[nodiscard]] std::vector<SizeRow> rows() const;

 private:
  struct Group {
    StepSize least;
    StepSize most;
    Distribution durations;
  };
  std::map<StepSize, Group> groups_;
};

}  // namespace warpsight::report
