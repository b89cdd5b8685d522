// Learns from a stretch of a GPU's entries what ends each step.
#pragma once

#include <optional>
#include <span>

#include "report/budget/ledger.hpp"

namespace warpsight::report {

struct StepRule {
  /// A step ends after an entry of this kind.
  Entry::Kind kind{};
  /// It has this tag, if one is given.
  std::optional<std::uint32_t> tag;
  /// Where optimizers take turns, only the last ends a step. This is its last kernel's signature.
  std::optional<std::uint32_t> after_kernel;
  /// When the first step began, where no range says so.
  std::int64_t opening = model::no_value;
};

struct Stretch {
  std::span<const Entry> entries;
  std::int64_t start = 0;
};

std::optional<StepRule> learn_step_rule(const Stretch& stretch, const Charges& charges,
                                        const model::Dictionary& dictionary);

/// The launches that come once a step, and the rule that cuts after the last of them.
struct Period {
  StepRule rule;
  std::size_t count = 0;
  std::size_t signatures = 0;
};

std::optional<Period> find_period(const Stretch& stretch, const Charges& charges);

}  // namespace warpsight::report
