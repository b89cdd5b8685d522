#include "report/budget/background_walk.hpp"

namespace warpsight::report {
namespace {

// A shorter one is not worth a thread.
constexpr std::size_t shortest_stretch = 8 << 10;
// Then reading waits for the walk.
constexpr std::size_t longest_stretch = 32 << 10;

}  // namespace

BackgroundWalk::~BackgroundWalk() {
  if (job_.valid()) job_.wait();
}

bool BackgroundWalk::is_busy() const {
  return job_.valid() && job_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void BackgroundWalk::wait() const {
  if (job_.valid()) job_.get();
}

void BackgroundWalk::take_stretch() {
  wait();
  std::swap(coming_, taken_);
  moments_taken_ += taken_.moments.size();
}

void BackgroundWalk::walk_stretch(BudgetContext& context) {
  std::size_t next = 0;
  for (const auto& [moments, time] : taken_.settlings) {
    while (next < moments) walk_.add(taken_.moments[next++]);
    walk_.settle(time, context);
  }
  while (next < taken_.moments.size()) walk_.add(taken_.moments[next++]);
  taken_.moments.clear();
  taken_.settlings.clear();
}

void BackgroundWalk::settle(std::int64_t time, BudgetContext& context, Cores& cores) {
  coming_.settlings.emplace_back(coming_.moments.size(), time);
  const std::size_t length = coming_.moments.size() + coming_.settlings.size();
  if (length < shortest_stretch || (length < longest_stretch && is_busy())) return;
  take_stretch();
  job_ = cores.run([this, &context] { walk_stretch(context); });
}

void BackgroundWalk::finish(BudgetContext& context, Cores& cores) {
  take_stretch();
  coming_ = {};
  finished_ = true;
  const auto walk_to_the_end = [this, &context] {
    walk_stretch(context);
    taken_ = {};
    walk_.finish(context);
  };
  if (moments_taken_ < shortest_stretch / 8) return walk_to_the_end();
  job_ = cores.run(walk_to_the_end);
}

void BackgroundWalk::copy(const BackgroundWalk& other) {
  other.wait();
  coming_ = other.coming_;
  moments_taken_ = other.moments_taken_;
  walk_ = other.walk_;
}

const GpuWalk& BackgroundWalk::walk() const {
  wait();
  return walk_;
}

}  // namespace warpsight::report
