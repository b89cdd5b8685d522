// Finds the lines of native code that only pass other code's kernels on, from what they launched.
//
// A wrapper launches different kernels for different callers. One that is used once is known by the
// lambda that both it and its kernel were instantiated with.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "warpsight/lines.hpp"

namespace warpsight::resolve {

using FileAndLine = std::pair<std::string, std::uint32_t>;

struct NativeLaunch {
  /// The user's that have lines, outermost first.
  std::vector<Place> frames;
  std::string kernel;  // Demangled.
};

std::set<FileAndLine> find_launch_wrappers(std::vector<NativeLaunch> launches);

}  // namespace warpsight::resolve
