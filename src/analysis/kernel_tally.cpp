#include "analysis/kernel_tally.hpp"

#include <algorithm>

#include "analysis/kernel_names.hpp"

namespace warpsight::analysis {

std::string full_kernel_name(const trace::Dictionary& dictionary, trace::NameId name) {
  return name == trace::NameId::none ? "(unnamed)" : demangle(dictionary.text(name));
}

KernelTally::Function& KernelTally::function_of(trace::NameId name) {
  const std::size_t id = trace::index_of(name);
  if (id >= by_id_.size()) by_id_.resize(id + 1);
  if (by_id_[id] == nullptr) by_id_[id] = &by_name_[full_kernel_name(*dictionary_, name)];
  return *by_id_[id];
}

void KernelTally::add(const trace::Kernel& kernel) {
  Function& function = function_of(kernel.name);
  ++function.count;
  if (!kernel.timed()) return;
  const auto time = static_cast<std::uint64_t>(kernel.duration);
  ++function.timed;
  function.total += time;
  function.min = std::min(function.min, time);
  function.max = std::max(function.max, time);
  function.times.add(time);
}

std::vector<KernelRow> KernelTally::rows() const {
  std::vector<KernelRow> rows;
  for (const auto& [name, function] : by_name_) {
    KernelRow& row =
        rows.emplace_back(KernelRow{name, short_name(name), function.count, function.total});
    if (function.timed == 0) continue;
    row.mean = function.total / function.timed;
    row.min = function.min;
    row.max = function.max;
    row.median = std::clamp(function.times.percentile(50), function.min, function.max);
    row.p99 = std::clamp(function.times.percentile(99), function.min, function.max);
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const KernelRow& a, const KernelRow& b) { return a.total > b.total; });
  return rows;
}

}  // namespace warpsight::analysis
