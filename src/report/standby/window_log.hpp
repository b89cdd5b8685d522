// A process's windows: what each traced, and what tracing cost.
#pragma once

#include <deque>

#include "report/standby/cost_meter.hpp"
#include "report/standby/profile.hpp"
#include "resolve/pass.hpp"

namespace warpsight::report {

/// What a window saw, by line.
struct WindowProfile {
  Profile kernels;
  /// The time in CUDA calls, and in collectives on the host.
  Profile calls;
  std::uint64_t host_collectives = 0;
};

class WindowLog {
 public:
  struct Entry {
    model::Window window;
    std::optional<std::uint64_t> first_step;
    std::uint64_t kernels = 0;
    std::uint64_t kernel_time = 0;
    /// Only the latest few keep theirs, unless a slowdown shares it.
    std::shared_ptr<WindowProfile> profile;
  };

  explicit WindowLog(std::size_t most_kept) : most_kept_(most_kept) {}

  /// Its opening, or its closing.
  void add(const model::Window& window);
  void add_work(const resolve::Events& events, const model::Dictionary& dictionary);
  void add_step(const model::StepEnd& end, std::optional<std::uint64_t> duration);

  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  /// `now` is the end of one that is still open.
  void fill(StandbyRow& row, std::int64_t origin, std::int64_t now) const;

 private:
  /// The latest that had opened by then.
  Entry* at(std::int64_t time);

  std::size_t most_kept_;
  std::deque<Entry> entries_;
  CostMeter cost_;
};

}  // namespace warpsight::report
