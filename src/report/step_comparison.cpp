#include "report/step_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "report/pairing.hpp"

namespace warpsight::report {
namespace {

std::string key_without_line(const BudgetRow& row) {
  return fmt::format("{} {} {}", to_string(row.cause),
                     std::filesystem::path(row.place.file.value_or("")).filename().string(),
                     row.place.function.value_or(""));
}

double time_per_step(const BudgetRow* row, const Report& report) {
  if (row == nullptr) return 0;
  return static_cast<double>(row->time_ns) / static_cast<double>(report.steps()->measured);
}

struct Estimate {
  double value = 0;
  double error = 0;
};

Estimate mean_step(const Steps& steps) {
  const auto degrees = static_cast<double>(std::max<std::uint64_t>(steps.measured, 2) - 1);
  return {static_cast<double>(steps.mean_ns), steps.deviation / std::sqrt(degrees)};
}

Estimate median_step(const Steps& steps) {
  // A median's standard error is 1.253 of a mean's, and the middle half is 1.349 deviations wide.
  constexpr double error_per_width = 1.253 / 1.349;
  return {static_cast<double>(steps.median_ns), error_per_width *
                                                    static_cast<double>(steps.middle_half) /
                                                    std::sqrt(static_cast<double>(steps.measured))};
}

}  // namespace

void compare_budgets(Comparison& comparison) {
  const Report& before = *comparison.before;
  const Report& after = *comparison.after;
  if (before.steps() == nullptr || after.steps() == nullptr) return;
  std::vector<Change<BudgetRow>>& rows = comparison.budget;
  rows = unpaired(before.lead()->budget.rows, after.lead()->budget.rows);
  pair_by(rows, [](const BudgetRow& row) {
    return fmt::format("{} {}", key_without_line(row), row.place.line.value_or(0));
  });
  pair_by(rows, key_without_line);
  const auto growth = [&](const Change<BudgetRow>& row) {
    return time_per_step(row.after, after) - time_per_step(row.before, before);
  };
  std::ranges::stable_sort(rows, std::greater{},
                           [&](const auto& row) { return std::abs(growth(row)); });

  std::map<Cause, CauseChange> causes;
  for (const Change<BudgetRow>& row : rows) {
    CauseChange& change = causes[row.latest().cause];
    change.cause = row.latest().cause;
    change.before += time_per_step(row.before, before);
    change.after += time_per_step(row.after, after);
  }
  for (auto& [cause, change] : causes) {
    const auto most = std::ranges::find_if(rows, [&](const Change<BudgetRow>& row) {
      return row.latest().cause == change.cause && growth(row) * (change.after - change.before) > 0;
    });
    if (most != rows.end()) change.place = most->latest().place;
    comparison.causes.push_back(std::move(change));
  }
  std::ranges::stable_sort(comparison.causes, std::greater{}, [](const CauseChange& change) {
    return std::abs(change.after - change.before);
  });
}

bool is_surely_slower(const Steps& before, const Steps& after, double percent) {
  const auto grew = [percent](Estimate old, Estimate now) {
    return now.value - 2 * std::hypot(old.error, now.error) > old.value * (1 + percent / 100);
  };
  // One very long step widens the mean's error, and would hide that all the others are slower.
  return grew(mean_step(before), mean_step(after)) || grew(median_step(before), median_step(after));
}

}  // namespace warpsight::report
