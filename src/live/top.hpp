#pragma once

#include <functional>

#include "live/board.hpp"

namespace warpsight::live {

/// Until the user quits. Where standard output is no terminal, it prints one snapshot, and gives
/// any messages to `warn`. Throws Error as Board::start does.
/// Returns the process that the user chose to attach to, if any.
std::optional<std::uint32_t> run_top(const WatchOptions& options,
                                     const std::function<void(const std::string&)>& warn);

}  // namespace warpsight::live
