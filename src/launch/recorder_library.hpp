#pragma once

#include <filesystem>

namespace warpsight::launch {

/// The recorder that was installed with this code. Throws Error if it is missing.
std::filesystem::path recorder_library();

/// Throws Error if a profiler is already injected into this process and its children.
void refuse_other_profiler(bool allow_warpsight);

}  // namespace warpsight::launch
