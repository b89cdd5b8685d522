// Finds steps in the order of launches alone, for threads whose stacks show no loop.
#pragma once

#include <optional>
#include <span>

#include "report/steps/host_event.hpp"

namespace warpsight::report {

/// Fewer may be chance, or a part of setting up.
inline constexpr std::size_t fewest_rounds = 5;
inline constexpr std::size_t fewest_rounds_of_one_kernel = 10;

struct Period {
  /// The launch that ends the last round. Those with its signature end the others.
  HostEvent last;
  /// When the first round's first launch was made.
  std::int64_t opening = 0;
  std::size_t count = 0;
  /// The launches that come once a round.
  std::size_t signatures = 0;
};

std::optional<Period> find_period(std::span<const HostEvent> events);

}  // namespace warpsight::report
