#include "capture/read_ahead.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

#include "base/host.hpp"

namespace warpsight::capture {
namespace {

constexpr std::size_t events_per_bundle = 16 << 10;

struct SinkGaveUp : std::exception {};

// Calls are handed over in bundles, because waking a thread costs more than most of them do.
class QueueingSink : public model::Sink {
 public:
  void begin_process(model::ProcessId id, const model::Process& process) override {
    add([id, process](model::Sink& sink) { sink.begin_process(id, process); });
  }
  void consume(model::ProcessId id, const model::Batch& batch) override {
    if (filling_.used == filling_.batches.size()) filling_.batches.emplace_back();
    model::Batch& copy = filling_.batches[filling_.used++] = batch;
    filling_.events += batch.size();
    add([id, &copy](model::Sink& sink) { sink.consume(id, copy); });
  }
  void settle(model::ProcessId id, std::int64_t time) override {
    add([id, time](model::Sink& sink) { sink.settle(id, time); });
  }
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override {
    add([id, end](model::Sink& sink) { sink.end_process(id, end); });
  }
  void end_host(const std::string& host) override {
    add([host](model::Sink& sink) { sink.end_host(host); });
  }
  void gap(const model::Gap& lack) override {
    add([lack](model::Sink& sink) { sink.gap(lack); });
  }

  void produce(const std::function<void(model::Sink&)>& read) noexcept {
    try {
      read(*this);
      hand_over();
    } catch (...) {
      problem_ = std::current_exception();
    }
    set(produced_);
  }

  void deliver(model::Sink& sink) {
    for (Bundle bundle;; bundle.clear()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return !ready_.calls.empty() || produced_; });
      if (ready_.calls.empty()) break;
      ready_.swap(bundle);
      lock.unlock();
      changed_.notify_all();
      for (const auto& call : bundle.calls) call(sink);
    }
    if (problem_) std::rethrow_exception(problem_);
  }

  void give_up() { set(given_up_); }

 private:
  struct Bundle {
    std::vector<std::function<void(model::Sink&)>> calls;
    std::deque<model::Batch> batches;  // They keep their memory from one use to the next.
    std::size_t used = 0;
    std::size_t events = 0;

    void swap(Bundle& other) noexcept {
      calls.swap(other.calls);
      batches.swap(other.batches);
      std::swap(used, other.used);
      std::swap(events, other.events);
    }
    void clear() {
      calls.clear();
      batches.resize(std::min<std::size_t>(used, 16));
      used = events = 0;
    }
  };

  void add(std::function<void(model::Sink&)> call) {
    filling_.calls.push_back(std::move(call));
    if (filling_.events + 64 * filling_.calls.size() >= events_per_bundle) hand_over();
  }

  void hand_over() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ready_.calls.empty() || given_up_; });
    if (given_up_) throw SinkGaveUp();
    ready_.swap(filling_);
    lock.unlock();
    changed_.notify_all();
  }

  void set(bool& flag) {
    const std::scoped_lock lock(mutex_);
    flag = true;
    changed_.notify_all();
  }

  Bundle filling_;
  Bundle ready_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool produced_ = false;
  bool given_up_ = false;
  std::exception_ptr problem_;
};

}  // namespace

void read_ahead(const std::function<void(model::Sink&)>& read, model::Sink& sink) {
  QueueingSink queue;
  std::thread reader = start_quiet_thread("reader", [&] { queue.produce(read); });
  try {
    queue.deliver(sink);
  } catch (...) {
    queue.give_up();
    reader.join();
    throw;
  }
  reader.join();
}

}  // namespace warpsight::capture
