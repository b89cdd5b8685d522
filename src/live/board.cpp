#include "live/board.hpp"

#include "base/host.hpp"
#include "live/watchers.hpp"

namespace warpsight::live {

std::shared_ptr<Board> Board::start(const WatchOptions& options) {
  const CaptureSearch search(options.folders);
  auto board = std::make_shared<Board>();
  watch_gpus(board, options);
  start_quiet_thread("jobs", [=] { watch_jobs(*board, search, options); }).detach();
  std::unique_lock lock(board->mutex_);
  const Latest& latest = board->latest_;
  board->posted_.wait_for(lock, std::chrono::seconds(3),
                          [&] { return latest.has_gpu_readings() && latest.jobs_listed; });
  if (latest.no_gpus && options.folders.empty()) throw Error(*latest.no_gpus);
  if (latest.no_gpus)
    board->messages_.push_back(std::string("only jobs are shown: ") + latest.no_gpus->what());
  return board;
}

Latest Board::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void Board::say(std::string message) {
  const std::scoped_lock lock(mutex_);
  messages_.push_back(std::move(message));
}

std::vector<std::string> Board::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, {});
}

}  // namespace warpsight::live
