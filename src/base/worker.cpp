#include "base/worker.hpp"

#include <utility>

#include "base/host.hpp"

namespace warpsight {

Worker::Worker(std::chrono::milliseconds period, std::function<bool()> periodic)
    : period_(period), periodic_(std::move(periodic)) {
  const std::scoped_lock lock(mutex_);
  start();
}

void Worker::start() {
  start_quiet_thread("warpsight", [this] { work(); }).detach();
  has_thread_ = true;
}

std::future<void> Worker::submit(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (!has_thread_) start();
  retires_ = false;
  submitted_.notify_one();
  return tasks_.emplace_back(std::move(task)).get_future();
}

void Worker::retire() {
  const std::scoped_lock lock(mutex_);
  retires_ = true;
  submitted_.notify_one();
}

void Worker::work() {
  const auto has_task = [this] { return !tasks_.empty() || retires_; };
  auto due = std::chrono::steady_clock::now() + period_;
  for (bool wanted = false;;) {
    std::unique_lock lock(mutex_);
    if (!wanted) submitted_.wait(lock, has_task);
    if (submitted_.wait_until(lock, due, has_task)) {
      if (tasks_.empty()) {
        has_thread_ = false;
        return;
      }
      std::packaged_task<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      if (!std::exchange(wanted, true)) due = std::chrono::steady_clock::now() + period_;
    } else {
      lock.unlock();
      due = std::chrono::steady_clock::now() + period_;
      wanted = periodic_();
    }
  }
}

}  // namespace warpsight
