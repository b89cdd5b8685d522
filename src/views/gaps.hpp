#pragma once

#include <string>
#include <vector>

#include "resolve/coverage.hpp"
#include "warpsight/metrics.hpp"

namespace warpsight::views {

struct WordedGap {
  model::GapKind kind{};
  std::string sentence;
};

/// Like gaps share a sentence, and remarks come last. With `totals_kept`, the reader has the
/// totals that stand for deleted events, as a report has and an export has not.
std::vector<WordedGap> worded_gaps(const resolve::Coverage& coverage, bool totals_kept);
std::vector<std::string> reasons(const resolve::Coverage& coverage);
Completeness completeness_of(const resolve::Coverage& coverage);

/// As in "ranks 1, 2 and 6 more".
std::string name_ranks(const std::vector<std::int64_t>& ranks);

}  // namespace warpsight::views
