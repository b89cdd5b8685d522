// One recording: it holds CUPTI, and its worker moves events to an output every 100 ms.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "record/activity_buffers.hpp"
#include "record/activity_records.hpp"
#include "record/call_watcher.hpp"
#include "record/output.hpp"

namespace warpsight::record {

/// Never destroy one: the program's threads can be inside its callbacks at any time, even at exit.
class Engine {
 public:
  /// Starts recording. Throws Error where CUPTI cannot be had.
  static Engine& start(Journal& journal, bool all_calls, std::shared_ptr<Output> output);

  /// Writes what is left and the end mark, waiting only so long for a stuck disk or driver.
  void finish_at_exit();
  /// In a forked child, which has no worker and must not call CUPTI.
  void abandon();

 private:
  Engine(const driver::Cupti& cupti, Journal& journal, std::shared_ptr<Output> output);

  void work();
  void deliver(bool forced);
  void describe_devices();

  const driver::Cupti* cupti_;
  Journal* journal_;
  CallWatcher calls_;
  ActivityBuffers buffers_;

  // The worker's own.
  ActivityDecoder decoder_;
  std::shared_ptr<Output> output_;
  trace::Batch batch_;
  bool devices_described_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool finishing_ = false;
  bool finished_ = false;
};

}  // namespace warpsight::record
