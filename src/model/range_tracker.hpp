#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/events.hpp"

namespace warpsight::model {

/// Follows NVTX calls, in time order, to say which ranges a launch is made under.
///
/// A thread's path is all of its open ranges in the order in which they opened, whatever their
/// domain. A start/end range belongs to the thread that started it, wherever it is ended.
class RangeTracker {
 public:
  struct Current {
    PathId path{};
    bool inherited = false;
  };

  RangeTracker(Dictionary& dictionary, ThreadId main_thread)
      : dictionary_(&dictionary), main_thread_(main_thread) {}

  /// Returns how many pushed ranges of the domain were open before.
  int push(ThreadId thread, NameId domain, NameId name, std::int64_t time);
  /// Empty for a surplus pop.
  std::optional<Range> pop(ThreadId thread, NameId domain, std::int64_t time);
  [[nodiscard]] int depth(ThreadId thread, NameId domain) const;

  /// Returns the handle that ends it, which is never 0.
  std::uint64_t start(ThreadId thread, NameId domain, NameId name, std::int64_t time);
  std::optional<Range> end(std::uint64_t handle, std::int64_t time);

  Range mark(ThreadId thread, NameId domain, NameId name, std::int64_t time);

  /// The thread's own ranges or, where it has none, the main thread's.
  [[nodiscard]] Current current(ThreadId thread) const;
  [[nodiscard]] std::vector<Range> still_open() const;
  /// Forgets a thread's pushed ranges, because a later thread may get its id.
  void end_thread(ThreadId thread);

 private:
  struct Open {
    NameId domain{};
    NameId name{};
    std::int64_t start = 0;
    std::uint64_t handle = 0;  // 0 for a pushed range.
    PathId path{};
    int level = 0;  // Among the pushed ranges of its domain.
  };
  using Stack = std::vector<Open>;

  [[nodiscard]] PathId own_path(ThreadId thread) const;
  void open(ThreadId thread, Open range);
  Range close(ThreadId thread, Stack& stack, std::size_t position, std::int64_t time);

  Dictionary* dictionary_;
  ThreadId main_thread_;
  std::unordered_map<ThreadId, Stack> threads_;
  std::unordered_map<std::uint64_t, ThreadId> starting_threads_;
  std::uint64_t last_handle_ = 0;
};

}  // namespace warpsight::model
