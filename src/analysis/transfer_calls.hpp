#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "model/events.hpp"

namespace warpsight::analysis {

/// Joins one process's copies and memsets to the calls that asked for them.
class TransferCalls {
 public:
  void add(const model::Call& call) {
    if (call.role != model::CallRole::copy && call.role != model::CallRole::memset) return;
    // Some never get a record, such as those of no bytes.
    if (recent_.size() == max_waiting) older_ = std::exchange(recent_, {});
    recent_[call.correlation] = call;
  }

  std::optional<model::Call> take(const model::GpuWork& work) {
    auto found = recent_.extract(work.correlation);
    if (!found) found = older_.extract(work.correlation);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }

 private:
  static constexpr std::size_t max_waiting = 128 << 10;
  std::unordered_map<std::uint32_t, model::Call> recent_;
  std::unordered_map<std::uint32_t, model::Call> older_;
};

}  // namespace warpsight::analysis
