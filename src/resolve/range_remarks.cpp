#include "resolve/range_remarks.hpp"

#include <algorithm>

namespace warpsight::resolve {

void add_range_remarks(const model::Dictionary& dictionary, std::vector<model::Gap>& remarks) {
  using enum model::GapKind;
  std::vector<std::string_view> groups = dictionary.range_groups();
  if (std::erase(groups, model::other_range_names) > 0) remarks.push_back({too_many_ranges});
  if (!groups.empty()) {
    remarks.push_back({.kind = ranges_grouped,
                       .count = groups.size(),
                       .detail = std::string(std::ranges::min(groups))});
  }
  if (dictionary.nests_nothing()) remarks.push_back({ranges_not_nested});
}

}  // namespace warpsight::resolve
