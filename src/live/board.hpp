// The latest of everything that `top` and `serve` show. Watchers post to it from threads of their
// own, so that a reader never waits for a driver or a disk.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "device/survey.hpp"
#include "device/traffic.hpp"
#include "live/followed_job.hpp"
#include "live/process_watch.hpp"

namespace warpsight::live {

using Clock = std::chrono::steady_clock;

struct GpuReading : device::GpuState {
  /// When the reading was finished or, before the first, when the watch began.
  Clock::time_point time;
  bool answered = false;  // Ever, even if with an error.
  /// Since the watch began. Empty where the driver does not report them.
  std::optional<std::uint64_t> xid_count;
  std::optional<std::uint64_t> last_xid;
  device::Traffic traffic;
  std::optional<double> memory_temperature;
  /// Both by pid.
  std::map<std::uint32_t, ProcessUse> uses;
  std::optional<std::map<std::uint32_t, double>> shares;

  [[nodiscard]] std::optional<double> share_of(std::uint32_t pid) const {
    return shares ? std::optional(shares->contains(pid) ? shares->at(pid) : 0) : std::nullopt;
  }
};

struct FollowedCapture {
  std::string job_id;  // No other followed capture has it.
  std::shared_ptr<const JobState> state;
};

struct Latest {
  std::vector<std::shared_ptr<const GpuReading>> gpus;
  std::optional<std::string> driver_version;
  std::vector<FollowedCapture> jobs;
  Clock::time_point jobs_time = Clock::now();
  bool gpus_listed = false;
  bool jobs_listed = false;
  /// Why NVML cannot be used at all.
  std::optional<Error> no_gpus;

  [[nodiscard]] bool has_gpu_readings() const {
    return gpus_listed &&
           std::all_of(gpus.begin(), gpus.end(), [](auto& gpu) { return gpu->answered; });
  }
};

struct WatchOptions {
  std::vector<std::filesystem::path> folders;
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  /// How long a finished job stays.
  std::chrono::nanoseconds expiry = std::chrono::minutes(5);
  /// Follow other hosts' processes too in the captures that are found, and not only in named ones.
  bool any_host = false;
  /// Also read what only `serve` shows, some of which is slow.
  bool for_metrics = false;

  /// A reading older than this means that something is stuck.
  [[nodiscard]] std::chrono::nanoseconds stale_after() const {
    return 3 * interval + std::chrono::seconds(2);
  }
};

class Board {
 public:
  /// Starts the watchers, and waits briefly for their first readings. They are never joined, since
  /// one may be stuck for good. Throws Error for a bad folder, or with no driver and no folder.
  static std::shared_ptr<Board> start(const WatchOptions& options);

  [[nodiscard]] Latest latest() const;
  template <class Change>
  void post(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change(latest_);
    posted_.notify_all();
  }

  /// For the user: a GPU that was lost, or a capture that was deleted.
  void say(std::string message);
  std::vector<std::string> take_messages();

 private:
  mutable std::mutex mutex_;
  std::condition_variable posted_;
  Latest latest_;
  std::vector<std::string> messages_;
};

}  // namespace warpsight::live
