// What is remembered of a process, so as to say where it is and how long it has stood still.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "resolve/pass.hpp"

namespace warpsight::report {

struct ProcessTrail {
  struct Sighting {
    std::int64_t time = 0;
    model::SiteId site{};
    bool sampled = false;
    /// Of a sample: since when all have been of its stack.
    std::int64_t since = 0;
    model::Wait wait{};
    model::SiteId gil_holder{};
    model::NameId name{};
    bool holds_gil = false;
  };
  /// A stack of the leading thread since the last work.
  struct Stay {
    std::int64_t length = 0;
    Sighting last;
  };

  void follow(const resolve::Events& events, const model::Dictionary& dictionary);
  /// The main thread, if it was seen, or else the one that was seen last.
  [[nodiscard]] model::ThreadId leading_thread(const resolve::Process& process) const;

  /// When it last asked for work, or a kernel ended that waits for no other rank. Between windows,
  /// when it last ended a step, allocated a tensor or called a collective.
  std::int64_t progress = model::no_value;
  std::int64_t last_collective = model::no_value;
  std::uint64_t collectives = 0;
  bool paused = false;
  bool untraced = false;
  /// The call of its latest launch has not returned.
  bool is_in_launch = false;
  bool launches_block = false;
  /// Without these, it shows no progress between windows.
  bool has_steps_or_collectives = false;
  /// Those that use the GPU, and Python's others.
  std::map<model::ThreadId, Sighting> threads, other_threads;
  model::Launch last_launch;
  std::map<std::pair<model::ThreadId, model::StackId>, Stay> stays;
  /// By sequence number: those on the host that have not ended, and the one that ended last.
  /// By their starts and their numbers.
  std::map<std::pair<std::int64_t, std::uint64_t>, model::Collective> open_on_host;
  std::optional<model::Collective> ended_on_host;
  std::map<model::NameId, std::deque<model::Collective>> on_gpu;
  /// Communicators whose calls are those of several ranks or of several communicators, so that
  /// their sequence numbers cannot be held against another process's.
  std::set<model::NameId> mixed;
  /// Once it has ended.
  std::vector<resolve::Unfinished> unfinished;

 private:
  void advance(std::int64_t time);
  void follow(const model::Collective& call);
  void follow_launch(const model::Collective& launch, const model::Dictionary& dictionary);
  void follow_calls(const resolve::Events& events);
  void follow_standby(const model::Batch& batch);
  void see(model::ThreadId thread, const Sighting& now);
  void follow(const model::HostSample& sample, const resolve::Process& process,
              const model::Dictionary& dictionary);
  void follow(const model::ThreadSample& sample, const model::Dictionary& dictionary);
  void follow_threads(const resolve::Events& events, const model::Dictionary& dictionary);

  std::map<model::NameId, model::DeviceNumber> devices_;
};

}  // namespace warpsight::report
