#include "record/origins/host_sampler.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <thread>

#include "base/host.hpp"
#include "base/timespec.hpp"

namespace warpsight::record {
namespace {

constexpr std::int64_t sample_period = 10'000'000;
constexpr std::int64_t longest_sample_period = 5'000'000'000;
// More threads than this share the cost of this many, by being sampled less often.
constexpr std::size_t samples_per_period = 64;
constexpr std::size_t max_stacks_per_tick = 512;

std::optional<std::int64_t> cpu_time_of(clockid_t clock) {
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return nanoseconds_of(used);
}

// A long silence is still seen to a fiftieth of its length, and an idle hour costs next to
// nothing.
std::int64_t period_after(std::int64_t silence) {
  return std::min(silence / 50, longest_sample_period);
}

}  // namespace

void HostSampler::start(bool below_python) {
  below_python_ = below_python;
  watch_this_thread();
  const std::scoped_lock lock(mutex_);
  active_ = true;
  if (!has_thread_) start_quiet_thread("warpsight-host", [this] { run(); }).detach();
  has_thread_ = true;
}

void HostSampler::stop() {
  const std::scoped_lock lock(mutex_);
  active_ = false;
}

void HostSampler::watch_this_thread() {
  thread_local Watched* slot = nullptr;
  // In a forked child, the slot is the parent's.
  if (slot == nullptr || slot->id.load(std::memory_order_relaxed) != this_thread())
    slot = take_slot();
  if (slot == nullptr || slot->called.load(std::memory_order_relaxed)) return;
  slot->python_state = python_->thread_state();
  slot->called = true;
}

HostSampler::Watched* HostSampler::take_slot() {
  clockid_t clock = 0;
  if (pthread_getcpuclockid(pthread_self(), &clock) != 0) return nullptr;
  const std::int64_t cpu_time = cpu_time_of(clock).value_or(0);
  const std::scoped_lock lock(mutex_);
  if (free_slots_.empty()) free_slots_.push_back(&slots_.emplace_back());
  Watched* slot = new_threads_.emplace_back(free_slots_.back());
  free_slots_.pop_back();
  slot->cpu_clock = clock;
  slot->cpu_time = cpu_time;
  slot->last_call = slot->last_sample = now_ns();
  slot->python_state = 0;
  slot->called = false;
  slot->had_frames = false;
  slot->sighting = {};
  slot->id = this_thread();
  return slot;
}

void HostSampler::update_threads() {
  const auto ended = std::ranges::partition(
      threads_, [](const Watched* thread) { return thread->id != model::ThreadId::none; });
  const std::scoped_lock lock(mutex_);
  free_slots_.insert(free_slots_.end(), ended.begin(), ended.end());
  threads_.erase(ended.begin(), ended.end());
  threads_.insert(threads_.end(), new_threads_.begin(), new_threads_.end());
  new_threads_.clear();
}

void HostSampler::run() {
  SafeMemory::give_this_thread_a_pipe();
  // Even periods would fall in time with a program's loop, and always see the same part of it.
  std::minstd_rand random(static_cast<unsigned>(now_ns()));
  std::uniform_int_distribution<std::int64_t> period(sample_period / 2, sample_period * 3 / 2);
  for (;;) {
    {
      const std::scoped_lock lock(mutex_);
      has_thread_ = active_;
      if (!active_ && native_) native_->forget_all();
      if (!active_) return SafeMemory::retire_helper();
    }
    Tick tick{now_ns()};
    try {
      tick = sample_all();
      sample_others();
    } catch (const std::exception&) {  // It is ignored, and that time has no sample.
    }
    const std::int64_t resting =
        std::min(period_after(now_ns() - tick.last_call), 5 * sample_period);
    const auto crowd = static_cast<std::int64_t>(std::max(tick.samples, samples_per_period));
    const std::int64_t working = period(random) * (is_sampled(journal_->mode()) ? 2 : 1) * crowd /
                                 static_cast<std::int64_t>(samples_per_period);
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::max(working, resting)));
  }
}

HostSampler::Tick HostSampler::sample_all() {
  update_threads();
  std::int64_t time = now_ns();
  Tick tick;
  for (Watched* thread : threads_) {
    if (thread->called.exchange(false)) thread->last_call = time;
    tick.last_call = std::max(tick.last_call, thread->last_call);
  }
  if (journal_->mode() == Mode::paused) {
    starts_over_ = true;
    return tick;
  }
  // The main thread often directs others that launch for it.
  const auto main_thread = static_cast<model::ThreadId>(getpid());
  const auto silence_of = [&](const Watched* thread) {
    return time - (thread->id == main_thread ? tick.last_call : thread->last_call);
  };
  std::ranges::sort(threads_, {}, [&](const Watched* thread) {
    return std::pair(silence_of(thread), thread->id != main_thread);
  });
  for (Watched* thread : threads_) {
    if (time - thread->last_sample < period_after(silence_of(thread))) continue;
    // A tick that was held up must not date what it finds now in the past.
    if (const std::int64_t now = now_ns(); now - time > sample_period) time = now;
    sample(*thread, time, tick.samples < max_stacks_per_tick);
    if (thread->id != model::ThreadId::none) ++tick.samples;
  }
  if (tick.samples > max_stacks_per_tick && python_->present()) {
    python_->remark_once(model::GapKind::too_many_threads, std::to_string(max_stacks_per_tick));
  }
  return tick;
}

void HostSampler::sample(Watched& thread, std::int64_t time, bool reads_stack) {
  const std::optional<std::int64_t> cpu_time = cpu_time_of(thread.cpu_clock);
  if (!cpu_time) {
    journal_->add(model::ThreadSample{{time, thread.id, {}, {}, model::Wait::ended}});
    if (native_) native_->forget(thread.id);
    thread.id = model::ThreadId::none;
    return;
  }
  const std::int64_t ran = *cpu_time - std::exchange(thread.cpu_time, *cpu_time);
  const std::int64_t passed = time - std::exchange(thread.last_sample, time);
  using model::ThreadState;
  model::HostSample sample{
      .time = time,
      .thread = thread.id,
      .state = 2 * ran >= passed ? ThreadState::running : ThreadState::waiting};
  if (!python_->present()) {
    if (!reads_stack) return journal_->add(sample, {});
    // A thread that has had no CPU time cannot have moved.
    if (ran > 0 || thread.sighting.stack == model::StackId::none)
      thread.sighting = native().look_at(thread.id, {});
    sample.wait = thread.sighting.wait;
    sample.time = std::max(time, thread.sighting.time);
    return journal_->add(sample, {thread.sighting.stack});
  }

  const cpython::Interpreter* python = python_->interpreter();
  if (python == nullptr || thread.python_state == 0) return;
  if (!reads_stack) return journal_->add(sample, {python_->unknown_stack()});
  model::Caller caller = caller_of(*python, thread);
  if (caller.stack == model::StackId::none) {
    if (std::exchange(thread.had_frames, false))
      journal_->add(model::ThreadSample{{time, thread.id, {}, {}, model::Wait::absent}});
    return;
  }
  if (load<int>(SafeMemory(), python->collecting_flag()) == 1)
    sample.state = ThreadState::collecting_garbage;
  find_threads(*python, thread, time);
  if (watch_)
    watch_->explain(sample, thread.python_state, caller.stack, ran >= passed - passed / 100);
  thread.had_frames = watch_.has_value();
  if (below_python_) caller.stack = native().look_at(thread.id, caller.stack).stack;
  journal_->add(sample, caller);
}

model::Caller HostSampler::caller_of(const cpython::Interpreter& python, const Watched& thread) {
  const auto caller = python.is_running()
                          ? sample_stack(python.layout(), thread.python_state, intern_, memory_)
                          : std::nullopt;
  if (caller && caller->stack != model::StackId::none) return *caller;
  if (!SafeMemory::works()) {
    python_->remark_once(model::GapKind::python_sampling_refused);
  } else if (!caller) {
    return {};
  }
  return {python_->unknown_stack()};
}

// The list is followed from its oldest thread, which in a program that embeds Python can end.
void HostSampler::find_threads(const cpython::Interpreter& python, const Watched& thread,
                               std::int64_t time) {
  if (time - listed_at_ < 2 * longest_sample_period) return;
  listed_at_ = time;
  const auto list = cpython::ThreadList::find(python.exports(), thread.python_state,
                                              [&](model::ThreadId id) { return id == thread.id; });
  if (!list) return;
  watch_.emplace(python.layout(), *list, cpython::Tasks(), intern_, journal_->dictionary(),
                 cpython::program_start_ns().value_or(0));
}

void HostSampler::sample_others() {
  if (!watch_ || journal_->mode() == Mode::paused || !python_->interpreter()->is_running()) return;
  if (starts_over_.exchange(false)) watch_->start_over();
  pacer_.run([this] {
    std::unordered_set<model::ThreadId> watched;
    for (const Watched* thread : threads_) {
      if (thread->had_frames) watched.insert(thread->id);
    }
    std::vector<model::ThreadSample> samples;
    if (const std::int64_t time = now_ns(); watch_->look(time, watched, samples)) listed_at_ = time;
    for (const model::ThreadSample& sample : samples) journal_->add(sample);
    if (watch_->is_crowded()) {
      python_->remark_once(model::GapKind::crowd_of_threads,
                           std::to_string(cpython::ThreadWatch::stacks_per_look));
    }
    // With one thread, nothing holds the GIL or a lock against it.
    if (watch_->tasks().has_hidden_a_call() && !samples.empty())
      python_->remark_once(model::GapKind::waits_unknown);
  });
}

}  // namespace warpsight::record
