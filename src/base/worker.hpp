#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

namespace warpsight {

/// A thread that runs tasks in order, and a periodic one between them. Nothing joins that
/// thread, so it must never be destroyed.
class Worker {
 public:
  /// `periodic` must not throw. It returns false to be left alone until the next task.
  Worker(std::chrono::milliseconds period, std::function<bool()> periodic);

  std::future<void> submit(std::function<void()> task);
  /// Its thread ends when it has no more tasks. A later task starts another.
  void retire();

 private:
  void start();
  void work();

  std::chrono::milliseconds period_;
  std::function<bool()> periodic_;
  std::mutex mutex_;
  std::condition_variable submitted_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool has_thread_ = false;
  bool retires_ = false;
};

}  // namespace warpsight
