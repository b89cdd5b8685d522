// Each is the body of a thread.
#pragma once

#include "live/board.hpp"
#include "live/capture_search.hpp"

namespace warpsight::live {

inline constexpr std::size_t max_followed_jobs = 64;

/// Starts a thread for each GPU, so that one that is stuck holds up no other.
void watch_gpus(const std::shared_ptr<Board>& board, const WatchOptions& options);
[[noreturn]] void watch_jobs(Board& board, CaptureSearch search, const WatchOptions& options);

}  // namespace warpsight::live
