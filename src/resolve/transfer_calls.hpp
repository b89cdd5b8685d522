#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "resolve/pass.hpp"

namespace warpsight::resolve {

/// Joins one process's copies and memsets to the calls that asked for them.
class TransferCalls {
 public:
  void add(const model::Call& call) {
    if (call.role != model::CallRole::copy && call.role != model::CallRole::memset) return;
    if (call.captured) return;
    // Some never get a record, such as those of no bytes.
    if (recent_.size() == max_waiting) older_ = std::exchange(recent_, {});
    recent_[call.correlation] = {call.thread, call.site, call.api, call.start, call.duration};
  }

  std::optional<Cause> take(const model::GpuWork& work) {
    auto found = recent_.extract(work.correlation);
    if (!found) found = older_.extract(work.correlation);
    return found ? std::optional(found.mapped()) : std::nullopt;
  }

 private:
  static constexpr std::size_t max_waiting = 128 << 10;
  std::unordered_map<model::Correlation, Cause> recent_;
  std::unordered_map<model::Correlation, Cause> older_;
};

}  // namespace warpsight::resolve
