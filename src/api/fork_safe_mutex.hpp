#pragma once

#include <mutex>

namespace warpsight::api {

/// `fork` waits for it, so a child finds it free and what it guards whole. The wait is short, since
/// the holder may be stuck in a driver or waiting for the thread that forks.
class ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }
  /// True in a child whose fork gave up waiting. Then neither lock it nor touch what it guards.
  [[nodiscard]] bool torn() const { return torn_; }

 private:
  static void before_fork();
  static void after_fork(bool in_child);

  std::timed_mutex mutex_;
  bool held_for_fork_ = false;
  bool torn_ = false;
};

}  // namespace warpsight::api
