// How much a step worked on.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpsight::model {

/// Each is 0 where it is not known.
struct StepSize {
  /// Sequences or images.
  std::uint32_t batch = 0;
  /// Those that went through the model in this step, of all sequences together.
  std::uint32_t tokens = 0;
  /// Of the sequences that attention reads, with their earlier tokens.
  std::uint32_t length = 0;

  [[nodiscard]] bool is_known() const { return *this != StepSize{}; }
  /// Takes from `other` what it does not know itself.
  void complete(const StepSize& other);
  friend auto operator<=>(const StepSize&, const StepSize&) = default;
};

inline constexpr std::array size_parts{&StepSize::batch, &StepSize::tokens, &StepSize::length};

/// As far as a serving engine says it in the name of a step's range.
StepSize size_in_range_name(std::string_view name);
/// Those that an engine captures its graphs for in this range, or 0.
std::uint32_t tokens_of_capture(std::string_view name);

}  // namespace warpsight::model
