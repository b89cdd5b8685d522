#include "device/sampler.hpp"

#include <condition_variable>
#include <mutex>

#include "base/host.hpp"

namespace warpsight::device {

class Sampler::Threads : public std::enable_shared_from_this<Threads> {
 public:
  void add(const char* name, std::function<void(Threads&)> body) {
    const std::scoped_lock lock(mutex_);
    start_quiet_thread(name, [self = shared_from_this(), body = std::move(body)] {
      body(*self);
      self->leave();
    }).detach();
    ++running_;
  }

  void keep_reading(GpuReader& reader, std::chrono::nanoseconds period) {
    // The first reading is quick, so that there is something to show.
    reader.measure_until(std::chrono::steady_clock::now());
    for (bool last = false; reader.read() && !last;) {
      const auto due = std::chrono::steady_clock::now() + period;
      reader.measure_until(due);
      std::unique_lock lock(mutex_);
      last = changed_.wait_until(lock, due, [this] { return finishing_; });
    }
  }

  bool finish(std::chrono::nanoseconds patience) {
    std::unique_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, patience, [this] { return running_ == 0; });
  }

 private:
  void leave() {
    const std::scoped_lock lock(mutex_);
    --running_;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned running_ = 0;
  bool finishing_ = false;
};

Sampler Sampler::start(std::chrono::nanoseconds period, std::function<GpuReaders()> find_gpus) {
  auto threads = std::make_shared<Threads>();
  threads->add("gpus", [period, find_gpus = std::move(find_gpus)](Threads& all) {
    for (const auto& reader : find_gpus())
      all.add("gpu", [reader, period](Threads& same) { same.keep_reading(*reader, period); });
  });
  return Sampler(std::move(threads));
}

bool Sampler::finish(std::chrono::nanoseconds patience) const { return threads_->finish(patience); }

}  // namespace warpsight::device
