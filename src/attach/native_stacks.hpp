// The C and C++ frames of another process's threads.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "warpsight/lines.hpp"

namespace warpsight::attach {

struct NativeStack {
  std::uint32_t thread = 0;
  std::string name;
  /// Innermost first. Where no source is known, the file is the binary.
  std::vector<Place> frames;
};

bool can_read_native_stacks();
/// Throws Error where that is false. It stops each thread for a moment, unless that would make its
/// wait fail. Empty where the process may not be traced.
std::vector<NativeStack> native_stacks_of(std::uint32_t pid);

}  // namespace warpsight::attach
