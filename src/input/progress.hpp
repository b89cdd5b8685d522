#pragma once

#include <functional>
#include <optional>

namespace warpsight::input {

/// Called often while INPUTs are read, with the fraction done where that is known. It may throw to
/// stop the reading.
using Progress = std::function<void(std::optional<double>)>;

}  // namespace warpsight::input
