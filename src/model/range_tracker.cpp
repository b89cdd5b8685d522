#include "model/range_tracker.hpp"

#include <algorithm>

namespace warpsight::model {

PathId RangeTracker::own_path(ThreadId thread) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end() || found->second.empty()) return PathId::none;
  const Stack& stack = found->second;
  return stack[std::min(stack.size(), max_range_depth) - 1].path;
}

void RangeTracker::open(ThreadId thread, Open range) {
  range.path = dictionary_->intern(PathNode{own_path(thread), range.name, range.domain});
  threads_[thread].push_back(range);
}

Range RangeTracker::close(ThreadId thread, Stack& stack, std::size_t position, std::int64_t time) {
  const Open closed = stack[position];
  stack.erase(stack.begin() + static_cast<std::ptrdiff_t>(position));
  // Ranges that opened later, and stay open, are no longer inside it.
  for (; position < std::min(stack.size(), max_range_depth); ++position) {
    const PathId parent = position == 0 ? PathId::none : stack[position - 1].path;
    Open& range = stack[position];
    range.path = dictionary_->intern(PathNode{parent, range.name, range.domain});
  }
  return {closed.start, std::max<std::int64_t>(time - closed.start, 0), thread, closed.path};
}

int RangeTracker::depth(ThreadId thread, NameId domain) const {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return 0;
  for (auto range = found->second.rbegin(); range != found->second.rend(); ++range) {
    if (range->handle == 0 && range->domain == domain) return range->level + 1;
  }
  return 0;
}

int RangeTracker::push(ThreadId thread, NameId domain, NameId name, std::int64_t time) {
  const int level = depth(thread, domain);
  open(thread, {.domain = domain, .name = name, .start = time, .level = level});
  return level;
}

std::optional<Range> RangeTracker::pop(ThreadId thread, NameId domain, std::int64_t time) {
  Stack& stack = threads_[thread];
  for (std::size_t position = stack.size(); position-- > 0;) {
    if (stack[position].handle == 0 && stack[position].domain == domain) {
      return close(thread, stack, position, time);
    }
  }
  return std::nullopt;
}

std::uint64_t RangeTracker::start(ThreadId thread, NameId domain, NameId name, std::int64_t time) {
  open(thread, {.domain = domain, .name = name, .start = time, .handle = ++last_handle_});
  starting_threads_[last_handle_] = thread;
  return last_handle_;
}

std::optional<Range> RangeTracker::end(std::uint64_t handle, std::int64_t time) {
  const auto started = starting_threads_.extract(handle);
  if (!started) return std::nullopt;
  Stack& stack = threads_[started.mapped()];
  for (std::size_t position = stack.size(); position-- > 0;) {
    if (stack[position].handle == handle) return close(started.mapped(), stack, position, time);
  }
  return std::nullopt;
}

Range RangeTracker::mark(ThreadId thread, NameId domain, NameId name, std::int64_t time) {
  return {time, 0, thread, dictionary_->intern(PathNode{own_path(thread), name, domain}), true};
}

RangeTracker::Current RangeTracker::current(ThreadId thread) const {
  if (const PathId own = own_path(thread); own != PathId::none) return {own, false};
  const PathId main = own_path(main_thread_);
  return {main, main != PathId::none};
}

std::vector<Range> RangeTracker::still_open() const {
  std::vector<Range> ranges;
  for (const auto& [thread, stack] : threads_) {
    for (const Open& range : stack) ranges.push_back({range.start, no_value, thread, range.path});
  }
  return ranges;
}

void RangeTracker::end_thread(ThreadId thread) {
  const auto found = threads_.find(thread);
  if (found == threads_.end()) return;
  Stack& stack = found->second;
  for (std::size_t position = stack.size(); position-- > 0;) {
    if (stack[position].handle == 0) close(thread, stack, position, 0);
  }
  if (stack.empty()) threads_.erase(found);
}

}  // namespace warpsight::model
