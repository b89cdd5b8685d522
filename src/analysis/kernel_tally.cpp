#include "analysis/kernel_tally.hpp"

#include <algorithm>

#include "base/kernel_names.hpp"

namespace warpsight::analysis {

std::string full_kernel_name(const model::Dictionary& dictionary, model::NameId name) {
  return name == model::NameId::none ? "(unnamed)" : demangle(dictionary.text(name));
}

KernelTally::Function& KernelTally::function_of(model::NameId name) {
  const std::size_t id = model::index_of(name);
  if (id >= by_id_.size()) by_id_.resize(id + 1);
  if (by_id_[id] == nullptr) {
    const std::string full_name = full_kernel_name(*dictionary_, name);
    by_id_[id] = &by_name_[full_name];
    by_id_[id]->collective = short_name(full_name).starts_with("nccl");
  }
  return *by_id_[id];
}

void KernelTally::add(const model::Kernel& kernel) {
  Function& function = function_of(kernel.name);
  function.total.add(model::KernelTotal::of(kernel));
  if (kernel.timed()) function.times.add(static_cast<std::uint64_t>(kernel.duration));
}

std::vector<KernelRow> KernelTally::rows() const {
  std::vector<KernelRow> rows;
  for (const auto& [name, function] : by_name_) {
    const model::KernelTotal& total = function.total;
    KernelRow& row = rows.emplace_back(KernelRow{name, short_name(name), total.count, total.time});
    if (total.timed == 0) continue;
    row.mean = total.time / total.timed;
    row.min = total.shortest;
    row.max = total.longest;
    if (function.times.count() == 0) continue;
    row.median = std::clamp(function.times.percentile(50), total.shortest, total.longest);
    row.p99 = std::clamp(function.times.percentile(99), total.shortest, total.longest);
    row.histogram = function.times.histogram(24, total.shortest, total.longest);
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const KernelRow& a, const KernelRow& b) { return a.total > b.total; });
  return rows;
}

}  // namespace warpsight::analysis
