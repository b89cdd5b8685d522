#include "report/step_size.hpp"

#include <algorithm>
#include <bit>

namespace warpsight::report {

void TimesBySize::add(StepSize size, std::uint64_t duration) {
  constexpr std::size_t most_groups = 128;
  if (!size.is_known()) return;
  StepSize key;
  for (const auto part : model::size_parts)
    key.*part =
        size.*part == 0 ? 0 : static_cast<std::uint32_t>(std::bit_width(size.*part - 1)) + 1;
  if (groups_.size() == most_groups && !groups_.contains(key)) return;
  Group& group = groups_.try_emplace(key, Group{size, size}).first->second;
  for (const auto part : model::size_parts) {
    group.least.*part = std::min(group.least.*part, size.*part);
    group.most.*part = std::max(group.most.*part, size.*part);
  }
  group.durations.add(duration);
}

std::vector<SizeRow> TimesBySize::rows() const {
  std::vector<SizeRow> rows;
  rows.reserve(groups_.size());
  // Sampling can see only a part of a step's shapes, and that is no size of its own.
  const auto known_parts = [](const StepSize& size) {
    return std::ranges::count_if(model::size_parts, [&](auto part) { return size.*part > 0; });
  };
  const auto commonest =
      std::ranges::max_element(groups_, {}, [](auto& one) { return one.second.durations.count(); });
  for (const auto& [key, group] : groups_)
    if (known_parts(key) >= known_parts(commonest->first))
      rows.push_back(
          {group.least, group.most, group.durations.count(), group.durations.percentile(50)});
  return rows;
}

}  // namespace warpsight::report
