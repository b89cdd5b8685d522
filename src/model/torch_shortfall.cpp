#include "model/torch_shortfall.hpp"

#include <array>
#include <set>

#include "base/text.hpp"
#include "model/gap.hpp"

namespace warpsight::model {
namespace {

template <class Enum>
std::string joined_names(const std::set<Enum>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Enum value : values) names.emplace_back(name_of(value));
  return join(names, " ");
}

}  // namespace

std::string_view name_of(TorchFeature feature) {
  constexpr std::array names{"forward_lines", "backward_callers", "operators", "shapes",
                             "later_shapes",  "tensors",          "ranges"};
  static_assert(names.size() == static_cast<std::size_t>(TorchFeature::ranges) + 1);
  return names.at(index_of(feature));
}

std::string_view name_of(TorchCheck check) {
  constexpr std::array names{
      "loading",       "running_backward",  "node_functions",  "node_layout",  "backward_start",
      "task_layout",   "callbacks",         "callback_search", "input_layout", "input_tensors",
      "device_layout", "allocator_reports", "redirection"};
  static_assert(names.size() == static_cast<std::size_t>(TorchCheck::redirection) + 1);
  return names.at(index_of(check));
}

std::string shortfall_detail(std::string_view version, std::span<const TorchShortfall> shortfalls,
                             bool lines, std::string_view error) {
  std::set<TorchFeature> lost;
  std::set<TorchCheck> failed;
  for (const TorchShortfall& shortfall : shortfalls) {
    for (const TorchFeature feature : shortfall.lost) {
      if (!lines && feature != TorchFeature::ranges) continue;
      lost.insert(feature);
      failed.insert(shortfall.failed);
    }
  }
  if (lost.empty()) return {};
  return detail_of({version, joined_names(failed), joined_names(lost), error});
}

}  // namespace warpsight::model
