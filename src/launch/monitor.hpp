#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>

#include "base/job.hpp"
#include "capture/capture_writer.hpp"
#include "launch/child.hpp"
#include "warpsight/device.hpp"

namespace warpsight::launch {

/// Its `device` is the NVML index. Throws Error if the GPU is lost.
model::Sample sample_of(const Device& gpu);

/// The launcher's own part of a capture: the host's GPUs, their samples and the program's fate.
class Monitor {
 public:
  /// Throws Error where it cannot write to `capture`.
  Monitor(const std::filesystem::path& capture, std::string_view program, const JobPlace& place,
          std::optional<std::chrono::nanoseconds> keep);
  Monitor(const Monitor&) = delete;
  ~Monitor() { stop_sampling(); }

  void note(model::NoteKind kind, std::int64_t value, std::string_view text);
  /// `each_sample` is called on the sampler's thread.
  void start_sampling(std::function<void()> each_sample);
  void finish(const Ending& ending);
  /// Deletes its file, for a program that never started.
  void discard() { writer_.discard(); }

 private:
  void find_gpus();
  void sample();
  void stop_sampling();

  model::Dictionary dictionary_;
  capture::CaptureWriter writer_;
  model::Batch batch_;
  std::vector<Device> gpus_;
  std::thread sampler_;
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  bool stopping_ = false;
};

}  // namespace warpsight::launch
