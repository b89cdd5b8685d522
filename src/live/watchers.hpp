#pragma once

#include "live/board.hpp"
#include "live/capture_search.hpp"

namespace warpsight::live {

inline constexpr std::size_t max_followed_jobs = 64;

/// Starts a sampler that posts to the board for good, and returns at once.
void watch_gpus(const std::shared_ptr<Board>& board, const WatchOptions& options);
/// The body of a thread.
[[noreturn]] void watch_jobs(Board& board, CaptureSearch search, const WatchOptions& options);

}  // namespace warpsight::live
