#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "base/job.hpp"
#include "capture/capture_writer.hpp"
#include "capture/roll_call.hpp"
#include "device/sampler.hpp"
#include "launch/child.hpp"
#include "launch/frame_naming.hpp"
#include "model/record_options.hpp"
#include "outside/tree_sampler.hpp"

namespace warpsight::launch {

/// The launcher's own part of a capture: the host's GPUs, their samples, who was recorded or
/// stopped, the threads of the processes that are not, the names of native frames, and the
/// program's fate.
class Monitor {
 public:
  /// Throws Error where it cannot write to `capture`.
  Monitor(const std::filesystem::path& capture, std::string_view program, const JobPlace& place,
          const model::RecordOptions& options);
  Monitor(const Monitor&) = delete;
  ~Monitor() { stop_threads({}); }

  [[nodiscard]] const std::string& roll_call_address() const { return roll_call_.address(); }
  /// Call it before `start_sampling`.
  void note(model::NoteKind kind, std::int64_t value, std::string_view text);
  void label(const JobLabels& labels) {
    for (const auto& [name, value] : labels)
      note(model::NoteKind::label, 0, std::string(name).append("=").append(value));
  }
  /// Has the program's Python processes sampled until they record themselves. Call it before
  /// `start_sampling`.
  void watch_threads(std::uint32_t program) {
    tree_ = outside::TreeSampler::start(program, dictionary_);
  }
  /// `each_period` is called on the thread that writes, which never waits for NVML.
  void start_sampling(std::function<void()> each_period);
  /// Takes a last sample, unless NVML is too slow to give it. A job that goes on has no ending.
  void finish(const std::optional<Ending>& ending);
  /// After `finish`: whether a thread was left behind inside NVML.
  [[nodiscard]] bool nvml_is_stuck() const { return nvml_is_stuck_; }
  /// Deletes its file, for a program that never started.
  void discard() { writer_.discard(); }

 private:
  struct Inbox;
  class InboxReader;
  void note_gap(model::GapKind kind, std::string_view detail = {});
  void note_roll_call();
  void note_stopped_processes();
  void write_inbox(bool is_last = false);
  void stop_threads(std::chrono::nanoseconds patience);

  std::shared_ptr<model::Dictionary> dictionary_ = std::make_shared<model::Dictionary>();
  capture::CaptureWriter writer_;
  capture::RollCall roll_call_{writer_.token()};
  FrameNaming naming_;
  model::Batch batch_;
  std::shared_ptr<Inbox> inbox_;
  std::optional<device::Sampler> sampler_;
  std::shared_ptr<outside::TreeSampler> tree_;
  std::thread writing_;
  /// By the pid of each recorded process: how many looks in a row found it stopped.
  std::map<std::uint32_t, std::uint64_t> stopped_looks_;
  std::chrono::steady_clock::time_point next_look_;
  bool unrecorded_ = false;
  bool nvml_is_stuck_ = false;
};

}  // namespace warpsight::launch
