#include "record/sampler/standstill.hpp"

#include <memory>
#include <thread>

namespace warpsight::record {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_hold = 10s;
// It lets a launch that has just passed the hooks reach the driver.
constexpr auto grace_for_passed_launches = 2ms;
constexpr int slices_per_try = 8;
constexpr auto shortest_slice = 5ms;

}  // namespace

void Standstill::add_context(CUcontext context, model::ContextId id) {
  const std::scoped_lock lock(mutex_);
  if (context != nullptr) contexts_[context] = id;
}

Standstill::Contexts Standstill::contexts() {
  const std::scoped_lock lock(mutex_);
  return contexts_;
}

void Standstill::forget_context(CUcontext context) {
  const std::scoped_lock lock(mutex_);
  contexts_.erase(context);
}

void Standstill::hold() {
  const std::scoped_lock lock(mutex_);
  is_held_ = true;
}

void Standstill::pass(const std::function<void()>& launch) {
  std::unique_lock lock(mutex_);
  ++waiting_;
  changed_.wait_until(lock, std::chrono::system_clock::now() + longest_hold,
                      [this] { return !is_held_ || permits_ > 0; });
  --waiting_;
  if (permits_ > 0) --permits_;
  ++passing_;
  lock.unlock();
  launch();
  lock.lock();
  --passing_;
}

void Standstill::exclude(const std::function<void()>& call) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, std::chrono::system_clock::now() + longest_hold,
                      [this] { return !is_held_ && !is_synchronizing_; });
  ++excluding_;
  lock.unlock();
  call();
  lock.lock();
  --excluding_;
}

void Standstill::retire_helper() {
  std::unique_lock lock(mutex_);
  if (helper_ == nullptr || is_synchronizing_) return;
  lock.unlock();
  helper_->retire();
}

void Standstill::synchronize_all() {
  for (const auto& [context, id] : contexts()) {
    if (const InContext inside(*driver_, context); inside) driver_->synchronize();
  }
  const std::scoped_lock lock(mutex_);
  is_synchronizing_ = false;
  changed_.notify_all();
}

// ThreadSanitizer does not see a wait on the steady clock.
bool Standstill::falls_idle(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds within) {
  const auto ends = [&] {
    return changed_.wait_until(lock, std::chrono::system_clock::now() + within,
                               [this] { return !is_synchronizing_; });
  };
  // An earlier wait says nothing of what was launched since.
  if (!ends()) return false;
  if (helper_ == nullptr) helper_ = new Worker(1h, [] { return false; });
  is_synchronizing_ = true;
  helper_->submit([this] { synchronize_all(); });
  return ends();
}

bool Standstill::run(std::chrono::milliseconds patience, const std::function<bool()>& may_wait,
                     const std::function<void()>& action) {
  const auto release = [](Standstill* self) {
    const std::scoped_lock lock(self->mutex_);
    self->is_held_ = false;
    self->changed_.notify_all();
  };
  const std::unique_ptr<Standstill, decltype(release)> held(this, release);
  const auto deadline = std::chrono::system_clock::now() + grace_for_passed_launches + patience;
  const auto slice = std::max(patience / slices_per_try, shortest_slice);
  std::unique_lock lock(mutex_, std::defer_lock);
  for (;;) {
    std::this_thread::sleep_for(grace_for_passed_launches);
    lock.lock();
    if (excluding_ > 0 || !may_wait()) return false;
    permits_ = 0;
    if (passing_ == 0 && falls_idle(lock, slice)) break;
    if (std::chrono::system_clock::now() >= deadline) return false;
    // The GPU may be waiting for a launch that is held. Each thread's next one is held in its
    // place.
    permits_ = waiting_;
    changed_.notify_all();
    lock.unlock();
  }
  lock.unlock();
  action();
  return true;
}

}  // namespace warpsight::record
