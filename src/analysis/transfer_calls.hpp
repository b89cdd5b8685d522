#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "trace/events.hpp"

namespace warpsight::analysis {

/// Joins one process's copies and memsets to the calls that asked for them.
class TransferCalls {
 public:
  void add(const trace::Call& call) {
    if (call.role != trace::CallRole::copy && call.role != trace::CallRole::memset) return;
    // Some never get a record, such as those of no bytes.
    if (recent_.size() == max_waiting) older_ = std::exchange(recent_, {});
    recent_[call.correlation] = call;
  }

  std::optional<trace::Call> take(const trace::GpuWork& work) {
    auto found = recent_.extract(work.correlation);
    if (!found) found = older_.extract(work.correlation);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }

 private:
  static constexpr std::size_t max_waiting = 128 << 10;
  std::unordered_map<std::uint32_t, trace::Call> recent_;
  std::unordered_map<std::uint32_t, trace::Call> older_;
};

}  // namespace warpsight::analysis
