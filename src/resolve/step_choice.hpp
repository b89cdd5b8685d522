// What the user asked of the steps.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "warpsight/lines.hpp"

namespace warpsight::resolve {

/// The first step is 1, and both ends are included.
struct StepSpan {
  std::uint64_t first = 1;
  std::uint64_t last = UINT64_MAX;
};

/// From `10:20`, `10:`, `:20` or `10`.
StepSpan parse_step_span(std::string_view text);

struct FileLine {
  /// The end of a path.
  std::string file;
  std::uint32_t line = 0;

  [[nodiscard]] bool is_in(const Place& place) const;
  [[nodiscard]] bool is_at(const Place& place) const { return is_in(place) && place.line == line; }
};

/// From `train.py:12`. Empty for any other form.
std::optional<FileLine> parse_file_line(std::string_view text);

struct StepChoice {
  /// The range that is a step or, until a first reading has found it, a FILE:LINE.
  std::optional<std::string> range;
  std::optional<StepSpan> span;
  /// The kind of step that is here leads.
  std::optional<FileLine> line;
  /// The identities of the loops that are the step, though they would not be taken for it.
  std::set<std::uint64_t> loops;
};

}  // namespace warpsight::resolve
