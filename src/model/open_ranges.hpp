#pragma once

#include <map>

#include "model/events.hpp"

namespace warpsight::model {

/// The ranges of one process that were announced as open, and have not been written since.
class OpenRanges {
 public:
  void follow(const Batch& batch) {
    for (const OpenRange& range : batch.open_ranges) open_[range.serial] = range;
    for (const Range& range : batch.ranges) {
      if (range.serial != 0) open_.erase(range.serial);
    }
  }

  /// Innermost first, as if they closed.
  template <class Row>
  void append_to(std::vector<Row>& table) const {
    for (auto range = open_.rbegin(); range != open_.rend(); ++range)
      table.push_back(range->second);
  }

 private:
  std::map<std::uint64_t, OpenRange> open_;
};

}  // namespace warpsight::model
