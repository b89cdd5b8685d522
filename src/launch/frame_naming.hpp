#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "symbols/namer.hpp"

namespace warpsight::launch {

/// Names the native frames of a run's processes while they run, on a thread of its own. So little
/// is left for the end, and a binary is mostly read before anybody can rebuild it.
class FrameNaming {
 public:
  FrameNaming(std::filesystem::path list, model::Dictionary& dictionary)
      : list_(std::move(list)), namer_(dictionary, symbols::Reading::apart) {}
  FrameNaming(const FrameNaming&) = delete;
  ~FrameNaming() { finish(); }

  void start();
  /// Waits until the frames that are listed by now are named, and deletes the list.
  void finish();
  std::vector<model::Batch> take();

 private:
  void name_new_frames();

  std::filesystem::path list_;
  std::uint64_t offset_ = 0;
  symbols::Namer namer_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool finishing_ = false;
  std::vector<model::Batch> named_;
};

}  // namespace warpsight::launch
