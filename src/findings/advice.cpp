#include "findings/advice.hpp"

#include <algorithm>

namespace warpsight::findings {
namespace {

using report::Reason;
using report::Waste;

bool is_about(const Finding& finding, const report::BudgetRow& row) {
  const BudgetPart& part = *finding.budget_part;
  if (part.waste == Waste::graph_break)
    return finding.place == row.place && row.cause != Cause::compilation;
  // The host's work is the same waste whether or not a sample saw it.
  if (report::is_host_work(row.cause) || row.reason == Reason::not_sampled)
    return cause_of(part.waste) == Cause::host;
  // float32 products have rows of their own.
  if (cause_of(part.waste) != row.cause || part.waste == Waste::float32_matmul) return false;
  // Kernels and copies may be needed as they are, so their cause alone does not make them waste.
  const bool may_be_needed =
      row.cause == Cause::compute || (row.cause == Cause::copy && row.reason == Reason::none);
  if (part.waste == Waste::serialized_streams) return false;
  if (row.cause == Cause::launch) return part.reason == row.reason || finding.place == row.place;
  if (part.reason == row.reason && !may_be_needed) return true;
  return finding.place == row.place && 2 * part.time_at_place >= row.time_ns;
}

}  // namespace

Cause cause_of(Waste waste) {
  switch (waste) {
    case Waste::data_loading:
      return Cause::data_loading;
    case Waste::checkpoint:
      return Cause::checkpoint;
    case Waste::garbage_collection:
      return Cause::garbage_collection;
    case Waste::gil_contention:
      return Cause::gil;
    case Waste::recompilation:
      return Cause::compilation;
    case Waste::pageable_copies:
    case Waste::synchronous_copies:
    case Waste::synchronous_memsets:
    case Waste::tiny_copies:
    case Waste::exposed_copies:
    case Waste::round_trips:
      return Cause::copy;
    case Waste::page_migration:
      return Cause::migration;
    case Waste::exposed_communication:
      return Cause::communication;
    case Waste::blocking_synchronization:
    case Waste::graph_break:
      return Cause::synchronization;
    case Waste::allocation_in_loop:
      return Cause::allocation;
    case Waste::launch_bound:
      return Cause::launch;
    case Waste::gpu_gaps:
    case Waste::low_utilization:
      return Cause::host;
    case Waste::small_grids:
    case Waste::register_spills:
    case Waste::float32_matmul:
    case Waste::misaligned_matmul:
    case Waste::math_attention:
    case Waste::elementwise_chains:
    case Waste::unfused_optimizer:
    case Waste::layout_conversions:
    case Waste::serialized_streams:
      break;
  }
  return Cause::compute;
}

const Finding* Advice::for_row(const report::BudgetRow& row) const {
  const auto found = std::ranges::find_if(
      findings_, [&](const Finding& finding) { return is_about(finding, row); });
  return found != findings_.end() ? &*found : nullptr;
}

const Finding* Advice::for_float32_products() const {
  const auto found = std::ranges::find(findings_, Waste::float32_matmul,
                                       [](const Finding& one) { return one.budget_part->waste; });
  return found != findings_.end() ? &*found : nullptr;
}

}  // namespace warpsight::findings
