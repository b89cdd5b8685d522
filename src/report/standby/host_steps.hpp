// The steps that one range ended, as the host saw them, in bounded memory.
#pragma once

#include "report/distribution.hpp"
#include "report/spread.hpp"
#include "report/standby/profile.hpp"

namespace warpsight::report {

class HostSteps {
 public:
  struct Step {
    std::uint64_t number = 0;
    std::int64_t start = 0;
    Profile profile;
    std::uint64_t samples = 0;
  };

  void add(const Step& step);
  [[nodiscard]] std::uint64_t total() const { return total_; }

  /// The steps, and the profile of those that are measured. It must have been given one.
  [[nodiscard]] std::pair<Steps, Profile> summary(const resolve::Places& places,
                                                  std::int64_t origin) const;

 private:
  [[nodiscard]] std::size_t count_warm_up() const;

  std::uint64_t last_number_ = 0;
  std::int64_t until_ = 0;
  std::uint64_t total_ = 0;
  StepBars bars_;
  /// The warm-up is looked for among these.
  std::vector<Step> leading_;
  // The steps after those.
  Profile later_;
  Distribution later_durations_;
  Spread later_spread_;
  std::vector<Step> slowest_;
};

}  // namespace warpsight::report
