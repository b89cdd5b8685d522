#include "launch/frame_naming.hpp"

#include <unistd.h>

#include "base/host.hpp"

namespace warpsight::launch {

void FrameNaming::name_new_frames() try {
  model::Batch batch = namer_.name(capture::read_frames(list_, offset_));
  if (batch.size() == 0) return;
  const std::scoped_lock lock(mutex_);
  named_.push_back(std::move(batch));
} catch (const std::exception&) {  // It is ignored, and those frames keep their addresses.
}

void FrameNaming::start() {
  thread_ = start_quiet_thread("names", [this] {
    using Clock = std::chrono::steady_clock;
    for (bool last = false; !last;) {
      const Clock::time_point start = Clock::now();
      name_new_frames();
      // Each round reads its binaries anew, and must not keep a core from the program.
      const auto rest = std::chrono::milliseconds(200) + 4 * (Clock::now() - start);
      std::unique_lock lock(mutex_);
      last = changed_.wait_for(lock, rest, [this] { return finishing_; });
    }
    name_new_frames();
  });
}

void FrameNaming::finish() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_all();
  thread_.join();
  unlink(list_.c_str());
}

std::vector<model::Batch> FrameNaming::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(named_, {});
}

}  // namespace warpsight::launch
