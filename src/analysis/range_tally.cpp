#include "analysis/range_tally.hpp"

#include <algorithm>

namespace warpsight::analysis {

std::vector<std::string> range_names(const model::Dictionary& dictionary, model::PathId path) {
  std::vector<std::string> names;
  for (const model::PathNode& node : dictionary.nodes(path)) {
    names.emplace_back(dictionary.text(node.name));
  }
  return names;
}

RangeTally::Totals& RangeTally::totals_of(model::PathId path) {
  if (model::index_of(path) >= by_path_.size()) by_path_.resize(model::index_of(path) + 1);
  return by_path_[model::index_of(path)];
}

void RangeTally::add(const model::Range& range) {
  if (!range.mark) ++totals_of(range.path).occurrences;
}

void RangeTally::add(const model::Kernel& kernel, model::PathId path, bool inherited) {
  Totals& totals = totals_of(path);
  ++totals.kernels;
  if (inherited) ++totals.inherited;
  if (kernel.timed()) totals.kernel_time += static_cast<std::uint64_t>(kernel.duration);
}

std::vector<RangeRow> RangeTally::rows() const {
  if (by_path_.empty()) return {};
  std::vector<Totals> nested = by_path_;
  std::vector<std::vector<std::size_t>> children(nested.size());
  // A child's id is above its parent's, so one backward pass adds up the whole tree.
  for (std::size_t id = nested.size(); id-- > 1;) {
    if (nested[id].occurrences + nested[id].kernels == 0 && children[id].empty()) continue;
    const std::size_t parent = model::index_of(dictionary_->node(model::PathId(id)).parent);
    nested[parent].kernels += nested[id].kernels;
    nested[parent].kernel_time += nested[id].kernel_time;
    nested[parent].inherited += nested[id].inherited;
    children[parent].push_back(id);
  }
  const auto name_of = [this](std::size_t id) {
    const model::PathNode node = dictionary_->node(model::PathId(id));
    return std::pair(dictionary_->text(node.name), dictionary_->text(node.domain));
  };
  std::vector<RangeRow> rows;
  for (std::vector<std::size_t> stack{0}; !stack.empty();) {
    const std::size_t id = stack.back();
    stack.pop_back();
    std::stable_sort(children[id].begin(), children[id].end(), [&](std::size_t a, std::size_t b) {
      if (nested[a].kernel_time != nested[b].kernel_time)
        return nested[a].kernel_time < nested[b].kernel_time;
      return name_of(b) < name_of(a);  // Ids differ from one reading to the next.
    });
    stack.insert(stack.end(), children[id].begin(), children[id].end());
    if (id == 0) continue;
    const model::NameId domain = dictionary_->node(model::PathId(id)).domain;
    rows.push_back({range_names(*dictionary_, model::PathId(id)),
                    text_or_none(*dictionary_, domain), nested[id].occurrences, nested[id].kernels,
                    nested[id].kernel_time, nested[id].inherited});
  }
  return rows;
}

}  // namespace warpsight::analysis
