#include "resolve/range_remarks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsight::resolve {

void add_range_remarks(const model::Dictionary& dictionary, std::set<std::string>& remarks) {
  std::vector<std::string_view> groups = dictionary.range_groups();
  if (std::erase(groups, model::other_range_names) > 0) {
    remarks.insert(fmt::format("there are too many different ranges, so later ones are shown as {}",
                               model::other_range_names));
  }
  if (!groups.empty()) {
    remarks.insert(
        fmt::format("many range names differ only in a counter, so they are grouped as '{:.200}'{}",
                    std::ranges::min(groups),
                    groups.size() > 1 ? fmt::format(" and {} more", groups.size() - 1) : ""));
  }
  if (dictionary.nests_nothing())
    remarks.insert("ranges of too many different names overlap, so none is shown inside another");
}

}  // namespace warpsight::resolve
