// What the user asked of the steps.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace warpsight::resolve {

/// The first step is 1, and both ends are included.
struct StepSpan {
  std::uint64_t first = 1;
  std::uint64_t last = UINT64_MAX;
};

/// From `10:20`, `10:`, `:20` or `10`.
StepSpan parse_step_span(std::string_view text);

struct FileLine {
  std::string file;
  std::uint32_t line = 0;
};

struct StepChoice {
  /// What `range` says, if it has the form FILE:LINE.
  [[nodiscard]] std::optional<FileLine> line() const;

  /// The range that is a step.
  std::optional<std::string> range;
  std::optional<StepSpan> span;
  /// In place of a range that turned out to be a FILE:LINE: the identities of the loops there.
  std::set<std::uint64_t> loops;
};

}  // namespace warpsight::resolve
