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
    waiting_.put(call.correlation, {call.thread, call.site, call.api, call.start, call.duration});
  }

  std::optional<Cause> take(const model::GpuWork& work) {
    std::optional<Cause> cause = waiting_.take(work.correlation);
    if (!cause) cause = answered_.take(work.correlation);
    if (cause) answered_.put(work.correlation, *cause);
    return cause;
  }

 private:
  /// Remembers at least the latest `limit`.
  struct Recent {
    void put(model::Correlation id, const Cause& cause) {
      if (newer.size() == limit) older = std::exchange(newer, {});
      newer[id] = cause;
    }
    std::optional<Cause> take(model::Correlation id) {
      auto found = newer.extract(id);
      if (!found) found = older.extract(id);
      return found ? std::optional(found.mapped()) : std::nullopt;
    }

    std::size_t limit = 0;
    std::unordered_map<model::Correlation, Cause> newer, older;
  };

  Recent waiting_{128 << 10};  // Some never get a record, such as those of no bytes.
  Recent answered_{8 << 10};   // One call can have several.
};

}  // namespace warpsight::resolve
