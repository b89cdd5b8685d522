// A job that `warpsight run` started has the recorder already, and is reached through its capture.
#pragma once

#include "attach/attach.hpp"

namespace warpsight::attach {

/// Returns that capture once the window is in it. Empty for a job that `run` did not start.
std::optional<std::filesystem::path> open_window_of_run(std::uint32_t pid,
                                                        const AttachOptions& options,
                                                        const std::function<bool()>& gives_up);

}  // namespace warpsight::attach
