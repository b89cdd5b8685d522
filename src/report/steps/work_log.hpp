#pragma once

#include <vector>

#include "report/steps/host_event.hpp"

namespace warpsight::report {

/// The kernels and copies that a process has asked for: their number, and when the first were.
class WorkLog {
 public:
  void add(const HostEvent& work) {
    constexpr std::size_t most_timed = 1 << 16;
    if (times_.size() < most_timed) times_.push_back(work.time);
    if (work.site != nullptr && !work.by_helper) latest_stack_ = work.stack();
    ++count_;
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// They are numbered from 0.
  [[nodiscard]] std::int64_t time_of(std::uint64_t number) const {
    return number < times_.size() ? times_[number] : model::end_of_time;
  }
  [[nodiscard]] model::StackId latest_stack() const { return latest_stack_; }

 private:
  std::uint64_t count_ = 0;
  std::vector<std::int64_t> times_;
  model::StackId latest_stack_{};
};

}  // namespace warpsight::report
