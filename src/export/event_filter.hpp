#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "export/event_log.hpp"

namespace warpsight::exports {

/// Says which events a Cut keeps. It reads the source once to learn where the cut lies.
class EventFilter {
 public:
  /// Throws Error for a range that never occurs.
  EventFilter(const model::Source& source, model::Dictionary& dictionary, const Cut& cut);

  /// `event` still has the source's times. `issued` is when its call began.
  bool keeps(const LoggedEvent& event, std::int64_t issued);

 private:
  class Survey;
  /// Disjoint: the end of each, by its start.
  using Intervals = std::map<std::int64_t, std::int64_t>;

  bool is_inside(model::PathId path);

  const model::Dictionary* dictionary_;
  Cut cut_;
  std::unordered_map<model::PathId, bool> inside_;
  std::unordered_map<model::ProcessId, std::int64_t> origins_;
  std::unordered_map<model::ProcessId, Intervals> open_by_process_;
  Intervals open_anywhere_;
};

}  // namespace warpsight::exports
