// Looks at the threads that use the GPU about a hundred times a second, to learn what they do
// between their calls. It takes no lock of theirs, not Python's either, and sends no signal.
//
// All threads that are due are sampled together, under one time. A report gives a stretch with no
// sample of one thread to another thread's line, so none is ever left out: many threads make the
// ticks rarer, and past a limit the longest silent are sampled with no line.
//
// Python's other threads are left to a ThreadWatch, after each tick.
#pragma once

#include <atomic>
#include <ctime>
#include <deque>
#include <mutex>
#include <vector>

#include "cpython/thread_watch.hpp"
#include "record/journal/journal.hpp"
#include "record/origins/native_sampler.hpp"
#include "record/python/python_stacks.hpp"

namespace warpsight::record {

/// Never destroy one: its thread lasts until the process ends.
class HostSampler {
 public:
  HostSampler(Journal& journal, PythonStacks& python) : journal_(&journal), python_(&python) {}

  /// `below_python` asks for native frames in a Python program too.
  void start(bool below_python);
  void stop();
  /// To be called at a thread's CUDA calls, at least ten times a second while it makes any.
  void watch_this_thread();
  /// Has the other threads told again, for an output that is new.
  void publish_again() { starts_over_ = true; }

 private:
  struct Watched {
    /// `none` for a free slot.
    std::atomic<model::ThreadId> id = model::ThreadId::none;
    std::atomic<Address> python_state = 0;
    std::atomic<bool> called = false;
    clockid_t cpu_clock = 0;

    // The sampler's own, once it has been told of the slot.
    std::int64_t last_call = 0;
    std::int64_t last_sample = 0;
    std::int64_t cpu_time = 0;
    bool had_frames = false;
    NativeSampler::Sighting sighting;
  };

  struct Tick {
    /// When any thread was last seen to make a call.
    std::int64_t last_call = 0;
    std::size_t samples = 0;
  };

  Watched* take_slot();
  /// Takes up new threads, and frees the slots of those that have ended.
  void update_threads();
  void run();
  Tick sample_all();
  void sample(Watched& thread, std::int64_t time, bool reads_stack);
  /// `none` for a thread that runs no Python code.
  model::Caller caller_of(const cpython::Interpreter& python, const Watched& thread);
  void find_threads(const cpython::Interpreter& python, const Watched& thread, std::int64_t time);
  void sample_others();
  NativeSampler& native() { return native_ ? *native_ : native_.emplace(*journal_); }

  Journal* journal_;
  PythonStacks* python_;

  std::mutex mutex_;
  bool has_thread_ = false;
  bool active_ = false;
  /// Its threads point into it, so it never shrinks.
  std::deque<Watched> slots_;
  std::vector<Watched*> free_slots_;
  std::vector<Watched*> new_threads_;
  std::atomic<bool> starts_over_ = false;
  std::atomic<bool> below_python_ = false;

  // The sampler's own.
  std::vector<Watched*> threads_;
  SnapshotMemory memory_;
  cpython::Interner intern_ = std::bind_front(&PythonStacks::intern_sample, python_);
  std::optional<cpython::ThreadWatch> watch_;
  std::optional<NativeSampler> native_;
  cpython::Pacer pacer_;
  std::int64_t listed_at_ = 0;
};

}  // namespace warpsight::record
