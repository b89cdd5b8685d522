// A thread's loops as the report lists them, and as --step chooses among them.
#pragma once

#include "report/steps/loop_nest.hpp"
#include "report/steps/step_plan.hpp"
#include "resolve/places.hpp"

namespace warpsight::report {

struct FoundLoop {
  /// The same in each reading of an input.
  std::uint64_t identity = 0;
  LoopPlace place;
  /// The last line that it is known to hold, where its frame is Python's.
  std::uint32_t last_line = 0;
  std::uint32_t depth = 0;
  std::uint64_t rounds = 0;
  std::int64_t time = 0;
  std::uint64_t median = 0;
  /// Down to its frame, at its last call.
  model::StackId tail{};
};

/// The longest ones. Each is followed by those in it, longest first.
std::vector<FoundLoop> list_loops(const CallTree& tree, const LoopNest& nest,
                                  const model::Dictionary& dictionary);
LoopPlace place_of(const CallTree& tree, const NestedLoop& loop);
std::uint64_t identity_of(const CallTree& tree, const NestedLoop& loop,
                          const model::Dictionary& dictionary);

/// Its own frame, unless that is a framework's. Then it is the line that led there.
Place name_place(const LoopPlace& place, const resolve::Places& places);

}  // namespace warpsight::report
