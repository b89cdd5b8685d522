#include <algorithm>

#include "findings/finding.hpp"

namespace warpsight::findings {
namespace {

constexpr double least_spill_share = 0.05;
// A spill goes to a cache at best, where other instructions stay in registers.
constexpr double cost_of_spill = 10;
constexpr std::uint32_t most_registers = 255;

double time_in_spills(const report::Variant& variant) {
  const double share = variant.spill_share.value_or(0);
  if (share < least_spill_share) return 0;
  return static_cast<double>(variant.total) * cost_of_spill * share /
         (1 - share + cost_of_spill * share);
}

}  // namespace

Findings register_spills(const report::Report& report) {
  const report::DeviceRow* gpu = report.lead();
  const report::KernelRow* kernel = nullptr;
  const report::Variant* worst = nullptr;
  double most = 0;
  double all = 0;
  for (const report::KernelRow& row : report.kernels) {
    all += static_cast<double>(row.total);
    double lost = 0;
    for (const report::Variant& variant : row.by_variant.variants) lost += time_in_spills(variant);
    if (row.is_of_operator || lost <= most) continue;
    std::tie(kernel, most) = std::pair(&row, lost);
    worst = &*std::ranges::max_element(row.by_variant.variants, {}, time_in_spills);
  }
  if (gpu == nullptr || worst == nullptr) return {};
  const auto loss =
      static_cast<std::uint64_t>(most / all * static_cast<double>(gpu->budget.computing));
  if (!gpu->budget.has_share(loss, 5)) return {};
  const std::uint32_t registers = worst->shape.value_or(report::LaunchShape{}).registers;
  constexpr std::uint64_t whole = 1000;
  const auto spills = static_cast<std::uint64_t>(worst->spill_share.value_or(0) * whole);
  return {
      {.evidence = kernel->definition.line
                       ? "{kernel}, defined at {definition}, does not fit its {registers} "
                         "registers. It keeps {local} a thread in local memory, and {spills} of "
                         "its instructions spill or fetch back."
                       : "{kernel} does not fit its {registers} registers. It keeps {local} a "
                         "thread in local memory, and {spills} of its instructions spill or "
                         "fetch back.",
       .remedy = registers < most_registers
                     ? "Allow it more: ask for fewer blocks or threads in __launch_bounds__, or "
                       "raise -maxrregcount."
                     : "Keep fewer values alive at once: unroll less, use smaller tiles, or "
                       "split the kernel.",
       .facts = {{"kernel", fact::Function{kernel->name}},
                 {"definition", std::vector{kernel->definition}},
                 {"registers", std::int64_t{registers}},
                 {"local", fact::Bytes{worst->local_bytes.value_or(0)}},
                 {"spills", fact::Share{spills, whole}}},
       .time_at_stake = loss,
       .device_id = gpu->metrics.device_id,
       .gpu = gpu->gpu,
       .place = kernel->launch,
       .where = "It is launched at {place}.",
       .short_remedy = "Stop it spilling registers",
       .budget_part =
           BudgetPart{report::Waste::register_spills, {}, loss, report::Change::no_spills, loss}}};
}

}  // namespace warpsight::findings
