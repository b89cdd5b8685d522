#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "model/ids.hpp"

namespace warpsight::model {

inline constexpr std::size_t max_overlaps = 8192;

/// Ranges of the family `later` outlive those of `earlier` that were open when they began, and so
/// are not nested in them. With neither name, there were too many such pairs, and nothing nests.
struct Overlap {
  NameId earlier{};
  NameId later{};
};

class Overlaps {
 public:
  /// Returns what it learnt, if anything.
  std::optional<Overlap> add(Overlap overlap) {
    if (flat_ || has(overlap)) return std::nullopt;
    flat_ = overlap.later == NameId::none || pairs_.size() == max_overlaps;
    if (flat_) return Overlap{};
    pairs_.emplace(overlap.later, overlap.earlier);
    return overlap;
  }

  [[nodiscard]] bool flat() const { return flat_; }
  [[nodiscard]] bool has(Overlap overlap) const {
    return flat_ || pairs_.contains({overlap.later, overlap.earlier});
  }
  [[nodiscard]] bool outlives_any(NameId family) const {
    const auto next = pairs_.lower_bound({family, NameId::none});
    return flat_ || (next != pairs_.end() && next->first == family);
  }

  [[nodiscard]] std::vector<Overlap> all() const {
    std::vector<Overlap> all(flat_ ? 1 : 0);
    all.reserve(all.size() + pairs_.size());
    for (const auto& [later, earlier] : pairs_) all.push_back({earlier, later});
    return all;
  }

  /// Of `count` ranges in the order in which they opened, the positions of the last and of those
  /// that it is nested in, innermost first.
  template <class FamilyAt>
  [[nodiscard]] std::vector<std::size_t> nested(std::size_t count, FamilyAt family_at) const {
    std::vector<std::size_t> kept;
    std::vector<NameId> outliving;
    NameId left_out = NameId::none;
    for (std::size_t position = count; position-- > 0;) {
      const NameId family = family_at(position);
      if (family == left_out && family != NameId::none) continue;
      if (std::ranges::any_of(outliving, [&](NameId later) { return has({family, later}); })) {
        left_out = family;
        continue;
      }
      kept.push_back(position);
      if (outlives_any(family) && std::ranges::count(outliving, family) == 0)
        outliving.push_back(family);
    }
    return kept;
  }

 private:
  std::set<std::pair<NameId, NameId>> pairs_;  // The later comes first.
  bool flat_ = false;
};

}  // namespace warpsight::model
