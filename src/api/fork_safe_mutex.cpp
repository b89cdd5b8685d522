#include "api/fork_safe_mutex.hpp"

#include <pthread.h>

#include <chrono>
#include <set>

namespace warpsight::api {
namespace {

struct MutexList {
  std::mutex mutex;
  std::set<ForkSafeMutex*> all;
};

MutexList& mutex_list() {
  static auto* list = new MutexList;  // A static Recorder may outlive a static list.
  return *list;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  MutexList& list = mutex_list();
  [[maybe_unused]] static const int watching =
      pthread_atfork(before_fork, [] { after_fork(false); }, [] { after_fork(true); });
  const std::scoped_lock lock(list.mutex);
  list.all.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock lock(mutex_list().mutex);
  mutex_list().all.erase(this);
}

void ForkSafeMutex::before_fork() {
  mutex_list().mutex.lock();
  // ThreadSanitizer does not see a wait on the steady clock.
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(2);
  for (ForkSafeMutex* one : mutex_list().all)
    one->held_for_fork_ = !one->torn_ && one->mutex_.try_lock_until(deadline);
}

void ForkSafeMutex::after_fork(bool in_child) {
  for (ForkSafeMutex* one : mutex_list().all) {
    if (one->held_for_fork_) one->mutex_.unlock();
    if (in_child) one->torn_ = !one->held_for_fork_;
  }
  mutex_list().mutex.unlock();
}

}  // namespace warpsight::api
