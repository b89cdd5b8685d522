// The rules by which one thread's events are cut into steps, and the marks that result.
#pragma once

#include <map>
#include <vector>

#include "report/steps/call_tree.hpp"
#include "warpsight/steps.hpp"

namespace warpsight::report {

/// A thread's kinds of step count from 1.
enum class KindId : std::uint16_t { none };

/// A place in a loop, to be named once all frames are translated.
struct LoopPlace {
  model::StackId stack{};
  /// In place of that of the stack's last frame.
  std::uint32_t line = 0;
};

struct PlannedKind {
  StepSource source{};
  /// Of the range that ends it.
  model::RangeRole role{};
  /// With those two, it names the kind from one plan to the next.
  std::uint32_t id = 0;

  /// The range that ends it or, for a loop, one that is around its model in each round.
  model::NameId range{};
  LoopPlace place;
  /// When its first step began, where the rule itself does not show that.
  std::int64_t opening = model::no_value;
  /// The loop whose every round is a step of it, if there is one. `place` is then its model's call.
  std::optional<LoopPlace> loop;
  /// It is what a loop does beside the loops in it, as a prefill is.
  bool is_remainder = false;
  /// Its rounds before it was chosen.
  std::uint64_t missed = 0;
  /// A later plan can find that a loop was no step after all.
  bool is_current = true;
};

struct StepPlan {
  struct Position {
    /// The loop of steps that it is in. They count from 1.
    std::uint16_t loop = 0;
    /// Work from here shows that a step of this kind is under way.
    KindId kind{};
  };
  struct Launch {
    std::uint32_t signature = 0;
    std::int64_t from = 0;
    KindId kind{};
  };

  /// These three are by the call tree's indices, or empty.
  std::vector<Position> positions;
  std::vector<bool> wraps;
  /// Those of `wraps` that are of a loop around a loop of steps.
  std::vector<bool> outer_wraps;
  /// What lies between two visits of a loop is in no step.
  bool has_only_rounds = false;
  /// Ranges of this role end steps: of any family, or else of those listed.
  model::RangeRole role = model::RangeRole::none;
  KindId any_family{};
  std::map<model::NameId, KindId> families;
  /// Each ends steps until the next one's time.
  std::vector<Launch> launches;

  [[nodiscard]] bool has_ranges() const { return role != model::RangeRole::none; }
  [[nodiscard]] bool empty() const {
    return positions.empty() && !has_ranges() && launches.empty();
  }
};

/// What to do with a GPU's time since the mark before.
struct StepMark {
  enum class Action : std::uint8_t {
    end_step,
    drop,         // It is in no step, as the start-up is.
    set_aside,    // It is a part of the next step that a range ends.
    open_window,  // On standby.
  };

  std::int64_t time = 0;  // On the GPU's clock.
  Action action{};
  KindId kind{};
  /// When the step's work began. Before that, its thread may have waited for work.
  std::int64_t working_from = 0;
  /// Of a window.
  std::uint32_t first_step = 0;
  /// The thread has left a loop of steps since the step before, and this step is of its next
  /// visit, or leads to that.
  bool follows_loop = false;
  bool begins_visit = false;
  /// The range that ends the step, if one does.
  model::PathId range{};
};

}  // namespace warpsight::report
