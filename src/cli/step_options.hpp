#pragma once

#include "cli/command.hpp"
#include "resolve/step_choice.hpp"

namespace warpsight::cli {

/// `--step` and `--steps`.
class StepOptions {
 public:
  void add_options(std::vector<Option>& options) {
    options.push_back({"--step", &range_, "RANGE|FILE:LINE",
                       "Take each such range, or round of this loop, as one step"});
    options.push_back({"--steps", &span_, "A:B", "Only steps A to B; the first is 1"});
  }
  [[nodiscard]] resolve::StepChoice choice() const {
    return {range_, span_ ? std::optional(resolve::parse_step_span(*span_)) : std::nullopt};
  }
  [[nodiscard]] bool is_given() const { return range_ || span_; }

 private:
  std::optional<std::string> range_;
  std::optional<std::string> span_;
};

}  // namespace warpsight::cli
