// How much of each stretch of a run had a kernel running on one GPU, in bounded memory.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

namespace warpsight::timeline {

class BusyCurve {
 public:
  void add(std::int64_t start, std::int64_t end) { pending_.emplace_back(start, end); }
  /// No kernel that is still to come starts before `time`.
  void settle(std::int64_t time);
  /// As in Overview::Series, in percent, from the kernels that are settled.
  [[nodiscard]] std::vector<std::array<std::int64_t, 3>> points() const;

 private:
  void cover(std::int64_t start, std::int64_t end);

  std::vector<std::pair<std::int64_t, std::int64_t>> pending_;
  std::int64_t origin_ = 0;
  std::int64_t covered_until_ = 0;
  std::int64_t width_ = 1024;
  std::vector<std::int64_t> busy_;
};

}  // namespace warpsight::timeline
