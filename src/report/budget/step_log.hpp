// Cuts a GPU's entries into steps by one rule, and keeps what is needed of them in bounded memory.
#pragma once

#include <vector>

#include "report/budget/step_rule.hpp"
#include "report/distribution.hpp"
#include "report/spread.hpp"
#include "resolve/places.hpp"
#include "resolve/step_choice.hpp"

namespace warpsight::report {

class StepLog {
 public:
  struct Step {
    std::uint64_t number = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint64_t duration = 0;  // Without any pause in the recording.
    Cells cells;
  };

  /// The warm-up is looked for among this many.
  static constexpr std::size_t leading_steps = 64;
  static constexpr std::size_t exact_durations = 65536;

  StepLog(const StepRule& rule, std::optional<resolve::StepSpan> wanted, std::int64_t clock)
      : rule_(rule), wanted_(wanted), clock_(clock), start_(clock) {}

  /// Says whether the entry ended a step.
  bool add(const Entry& entry, const Charges& charges);

  [[nodiscard]] const StepRule& rule() const { return rule_; }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t last_number() const { return count_ > 0 ? number_ : 0; }
  /// Roughly the time that its steps would take if none were slow.
  [[nodiscard]] double usual_time() const;
  /// Of the range that ended the latest step.
  [[nodiscard]] model::NameId family() const { return static_cast<model::NameId>(family_); }
  [[nodiscard]] bool ends_in_graphs() const { return ends_in_graphs_; }

  /// The steps, and the cells of those that are measured. Nothing if none is.
  [[nodiscard]] std::optional<std::pair<Steps, Cells>> summary(const Charges& charges,
                                                               const resolve::Places& places,
                                                               std::int64_t origin) const;

 private:
  [[nodiscard]] bool ends_step(const Entry& entry) const;
  void spend(Entry entry, const Charges& charges);
  void end_step();
  void keep_later_step();
  void begin_step();
  [[nodiscard]] std::uint64_t percentile_from(std::size_t first, unsigned percent) const;
  [[nodiscard]] std::size_t count_warm_up(const Charges& charges) const;

  StepRule rule_;
  std::optional<resolve::StepSpan> wanted_;
  std::int64_t clock_;
  std::uint32_t last_kernel_ = 0;
  std::uint32_t family_ = 0;
  bool ends_in_graphs_ = false;
  bool resumed_ = false;
  std::uint64_t count_ = 0;
  /// On standby, it takes in the steps between the windows.
  std::uint64_t number_ = 0;
  bool in_windows_ = false;
  Distribution all_durations_;
  std::uint64_t compiling_before_ = 0;

  // The step under way.
  std::int64_t start_;
  std::uint64_t duration_ = 0;
  std::uint64_t communicating_ = 0;
  bool has_work_ = false;
  /// Then it is left out: its start was not seen, and it bears the cost of the opening.
  bool opens_window_ = false;
  Ledger ledger_;

  std::vector<Step> leading_;
  // The steps after those.
  Ledger later_;
  std::vector<std::uint64_t> later_exact_;
  Distribution later_durations_;
  Spread later_spread_;
  std::vector<Step> slowest_;
  std::int64_t until_ = 0;

  StepBars bars_;
};

}  // namespace warpsight::report
