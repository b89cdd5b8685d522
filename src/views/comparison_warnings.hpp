// The sentences of a comparison, which its page and its document share.
#pragma once

#include <string>
#include <vector>

#include "report/comparison.hpp"

namespace warpsight::views {

/// Why the two runs may not be comparable.
std::vector<std::string> comparison_warnings(const report::Comparison& comparison);
/// Why a gate cannot be judged, and what to do about it.
std::string unjudged_gate_text(const report::UnjudgedGate& unjudged);
std::vector<std::string> new_error_lines(const report::Comparison& comparison);
/// As in `exited with status 3`.
std::string ending_of(const resolve::Run& run);
/// Its name, with its line where another of the compared kinds has that name too.
std::string compared_kind_label(const report::Comparison& comparison,
                                const report::KindChange& kind);

}  // namespace warpsight::views
