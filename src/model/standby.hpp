// What is recorded on standby, when CUPTI is used only in windows.
#pragma once

#include <string_view>

#include "model/collective.hpp"
#include "model/event_rows.hpp"
#include "model/frameworks/roles.hpp"

namespace warpsight::model {

/// The value of a `paused` or `resumed` note.
namespace pause_for {
inline constexpr std::int64_t request = 0;
inline constexpr std::int64_t other_tools_window = 1;
inline constexpr std::int64_t standby = 2;
/// The program took CUPTI for its own use.
inline constexpr std::int64_t handover = 3;
}  // namespace pause_for

inline bool is_optimizer_step(std::string_view range) {
  return range_has(Role::optimizer_step, range);
}

/// `partly` also where the step bore the cost of opening or closing a window.
enum class Traced : std::uint8_t { no, wholly, partly };

/// The host has finished a step.
struct StepEnd {
  std::int64_t time = 0;
  /// Among those of its range, from 1.
  std::uint64_t number = 0;
  ThreadId thread = ThreadId::none;
  NameId range{};
  Traced traced{};
};

enum class WindowReason : std::uint8_t { request, schedule, slowdown, profiler };

/// Empty for a reason of a later release.
constexpr std::string_view name_of(WindowReason reason) {
  switch (reason) {
    case WindowReason::request:
      return "request";
    case WindowReason::schedule:
      return "schedule";
    case WindowReason::slowdown:
      return "slowdown";
    case WindowReason::profiler:
      return "profiler";
  }
  return {};
}

/// It is written when it opens, and again with its duration when it closes.
struct Window {
  std::int64_t start = 0;
  std::int64_t duration = no_value;
  /// From 1. With `earlier_time`, it lets the latest stand for all that `--keep` deleted.
  std::uint64_t number = 0;
  std::uint64_t earlier_time = 0;
  std::uint64_t steps = 0;
  WindowReason reason{};
};

// From between the windows. They are apart so that no figure mixes them with traced events.

struct UntracedSample : HostSample {};
/// Only each communicator's latest are kept, which is what tells who waits in a hang.
struct UntracedCollective : Collective {};

}  // namespace warpsight::model
