// Finds the lasting rises in step time that the recorder found, and says what caused each.
#pragma once

#include "model/rise_detector.hpp"
#include "report/standby/host_steps.hpp"
#include "report/standby/window_log.hpp"

namespace warpsight::report {

class Slowdowns {
 public:
  /// Of untraced steps only, since tracing slows a step too.
  void add(const HostSteps::Step& step);
  /// The steps that follow are of another kind.
  void start_again();
  /// After each batch, so that those that a slowdown needs are not forgotten.
  void keep_windows(const WindowLog& log);
  /// The worst first.
  [[nodiscard]] std::vector<Slowdown> explained(const resolve::Places& places) const;

 private:
  /// Steps that follow each other.
  struct Stretch {
    void add(const Stretch& later);
    Profile profile;
    std::uint64_t first_step = 0;
    std::uint64_t last_step = 0;
    std::int64_t start = 0;
  };
  struct Rise {
    Profile before;
    Stretch during;
    /// It began and ended somewhere inside these.
    Profile first_block, last_block;
    bool ended = false;
    std::optional<std::uint64_t> window;
    std::shared_ptr<const WindowProfile> traced, traced_before;
  };

  void end_block(model::RiseDetector::Verdict verdict);
  void begin_rise();
  static Rise without_usual_steps(Rise rise);
  static void explain(const Rise& rise, const resolve::Places& places, Slowdown& slowdown);

  model::RiseDetector detector_;
  Stretch block_, slow_, calm_;
  /// The latest block, then those before it in two generations.
  Stretch last_block_;
  Profile usual_, older_;
  Profile first_slow_block_;
  int usual_blocks_ = 0;
  int calm_blocks_ = 0;
  std::vector<Rise> rises_;
};

}  // namespace warpsight::report
