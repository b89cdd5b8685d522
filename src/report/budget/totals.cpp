#include "report/budget/totals.hpp"

#include <algorithm>
#include <map>

#include "arch/peaks.hpp"
#include "arch/products.hpp"
#include "report/budget/arithmetic.hpp"
#include "report/budget/step_kinds.hpp"
#include "report/inside.hpp"

namespace warpsight::report {
namespace {

template <class Key>
Key most_charged(const std::map<Key, std::uint64_t>& times) {
  const auto most = std::ranges::max_element(times, {}, [](const auto& row) { return row.second; });
  return most == times.end() ? Key{} : most->first;
}

Reason reason_of(const Charge& charge, const resolve::Places& places) {
  if (charge.cause() != Cause::garbage_collection) return charge.reason();
  const auto text = places.text_of(places.of(charge.stack));
  if (!text) return Reason::none;
  return text->find("collect(") == std::string::npos ? Reason::automatic_collection
                                                     : Reason::asked_collection;
}

std::vector<Inside> inside_of(const BudgetRow& row, const Cells& cells, const Charges& charges,
                              const resolve::Places& places) {
  InsideTree tree;
  for (const auto& [id, cell] : cells) {
    const Charge charge = charges[id];
    if (is_in_budget(charge.use) && charge.cause() == row.cause &&
        places.of(charge.stack) == row.place)
      tree.add(places, charge.stack, cell.time);
  }
  return tree.largest();
}

void sum_budget(const Cells& cells, const Charges& charges, const resolve::Places& places,
                const DeviceRow& gpu, Budget& budget) {
  std::map<std::tuple<Cause, Place, bool>, std::map<Reason, std::uint64_t>> rows;
  for (const auto& [id, cell] : cells) {
    const Charge charge = charges[id];
    if (!is_in_budget(charge.use) || cell.time == 0) continue;
    const bool untimed = charge.use == TimeUse::untimed_work;
    // The line that came next is a hint for a finding, but it is not known to be at fault.
    const Place place =
        charge.cause() == Cause::unknown && !untimed ? Place{} : places.of(charge.stack);
    rows[{charge.cause(), place, untimed}][reason_of(charge, places)] += cell.time;
    budget.total += cell.time;
    if (untimed) budget.untimed_work += cell.time;
    if (charge.cause() == Cause::compute) budget.computing += cell.time;
    if (charge.use == TimeUse::collective) budget.communicating += cell.time;
    if (is_work(charge.use) && charge.use > TimeUse::collective && !untimed)
      budget.copying += cell.time;
    if (charge.cause() == Cause::compilation && charge.use < TimeUse::collective)
      budget.tuning += cell.time;
    if (charge.waste() == Waste::float32_matmul) budget.float32_products[place] += cell.time;
  }
  for (const auto& [key, by_reason] : rows) {
    const auto& [cause, place, untimed] = key;
    BudgetRow row{{cause, 0, place, gpu.metrics.device_id, {}, untimed}, most_charged(by_reason)};
    for (const auto& [reason, time] : by_reason) row.time_ns += time;
    budget.rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(budget.rows, std::greater{}, &BudgetRow::time_ns);
  constexpr std::ptrdiff_t most_quoted = 32;
  for (BudgetRow& row : budget.rows) {
    if (&row - budget.rows.data() < most_quoted) row.text = places.text_of(row.place);
    if (needs_inside(row, budget)) row.inside = inside_of(row, cells, charges, places);
  }
}

struct LossParts {
  Cell sum;
  std::uint64_t left_out = 0;
  std::uint64_t steps = 0;
  std::map<Place, std::uint64_t> places;
  std::map<std::string, std::uint64_t> culprits;
  std::map<Reason, std::uint64_t> reasons;
  std::map<Place, std::uint64_t> emptying_places;
  std::map<Place, std::map<model::NameId, std::uint64_t>> operators;
};

WasteSummary::Loss loss_of(const LossParts& parts, KernelKinds& kinds) {
  const Cell& sum = parts.sum;
  WasteSummary::Loss loss{sum.time - std::min(sum.time, parts.left_out), sum.count,
                          sum.time - sum.longest - sum.second_longest, most_charged(parts.culprits),
                          most_charged(parts.places)};
  loss.reason = most_charged(parts.reasons);
  loss.steps = parts.steps;
  // The allocations that follow an emptied cache are at other lines, which are not at fault.
  if (const Place place = most_charged(parts.emptying_places);
      place.file && parts.emptying_places.at(place) * 10 >= sum.time) {
    loss.place = place;
    loss.reason = Reason::emptied_cache;
  }
  if (const auto there = parts.operators.find(loss.place); there != parts.operators.end()) {
    // An operator that was inferred has no shapes.
    auto shaped = there->second;
    std::erase_if(shaped,
                  [&](auto& one) { return kinds.operator_named(one.first).call.shapes.empty(); });
    loss.shapes = kinds.operator_named(most_charged(shaped)).call.shapes;
  }
  if (loss.place.file) {
    loss.time_at_place =
        static_cast<std::uint64_t>(static_cast<double>(parts.places.at(loss.place)) /
                                   static_cast<double>(sum.time) * static_cast<double>(loss.time));
  }
  return loss;
}

WasteSummary sum_waste(const Cells& cells, const BudgetContext& context,
                       const resolve::Resolver& resolver, const Budget& budget,
                       std::int64_t origin) {
  WasteSummary summary;
  std::map<Waste, LossParts> losses;
  for (const auto& [id, cell] : cells) {
    const Charge charge = context.charges[id];
    if (charge.use <= TimeUse::collective) summary.kernels += cell.count;
    if (charge.use == TimeUse::graph_kernel) summary.kernels_in_graphs += cell.count;
    const auto waste = charge.waste();
    if (!waste) continue;
    const Place& place = resolver.places().of(charge.stack);
    if (budget.is_wait_of_library(charge.cause(), place)) continue;
    LossParts& parts = losses[*waste];
    if (charge.use == TimeUse::pinned_transfer) {
      parts.left_out += cell.time;
      continue;
    }
    parts.sum.add(cell);
    // Where its call blocks, that is counted.
    if (is_work(charge.use) && charge.use > TimeUse::host_transfer) parts.sum.count -= cell.count;
    if (cell.time == 0) continue;
    parts.steps = std::max(parts.steps, cell.steps);
    parts.reasons[reason_of(charge, resolver.places())] += cell.time;
    if (charge.names_operator()) {
      parts.operators[place][charge.name] += cell.time;
    } else if (charge.name != model::NameId::none) {
      parts.culprits[resolve::full_kernel_name(resolver.dictionary(), charge.name)] += cell.time;
    }
    if (!place.file) continue;
    parts.places[place] += cell.time;
    if (charge.reason() == Reason::emptied_cache) parts.emptying_places[place] += cell.time;
  }
  // Long gaps have a finding of their own.
  losses[Waste::low_utilization].left_out = losses[Waste::gpu_gaps].sum.time;
  for (const auto& [waste, parts] : losses) {
    if (parts.sum.time > 0) summary.losses[waste] = loss_of(parts, context.kinds);
  }
  const Cell& gaps = losses[Waste::gpu_gaps].sum;
  summary.longest_gap = static_cast<std::int64_t>(gaps.longest);
  summary.longest_gap_start = gaps.longest_end - summary.longest_gap - origin;
  return summary;
}

bool has_tensor_cores(const DeviceRow& gpu) {
  const auto capability = arch::capability_of_product(gpu.name.value_or(""));
  return capability && capability->major >= 7;
}

void fill_budget(const Cells& cells, const Forecast& forecast, const BudgetContext& context,
                 const resolve::Places& places, const DeviceRow& gpu, Budget& budget) {
  budget.framework = gpu.budget.framework;
  sum_budget(cells, context.charges, places, gpu, budget);
  if (!has_tensor_cores(gpu)) budget.float32_products.clear();
  if (budget.steps) {
    budget.steps->computing = budget.computing;
    budget.steps->arithmetic = sum_arithmetic(
        cells, gpu.sight.is_sampled, arch::Peaks::of_product(gpu.name.value_or("")), context);
    if (forecast.recording())
      budget.steps->unrecorded_ns =
          (budget.total - budget.by_cause()[Cause::recording]) / budget.steps->measured;
  }
  const Overlap* overlap = forecast.overlap();
  if (overlap == nullptr || overlap->most_beside_other() < 0.01) return;
  std::uint64_t left = budget.total - budget.tuning - budget.untimed_work;
  const auto take = [&](Overlap::Work work) {
    const auto time =
        static_cast<std::uint64_t>(overlap->foremost.at(work) * static_cast<double>(budget.total));
    const std::uint64_t taken = std::min(left, time);
    left -= taken;
    return taken;
  };
  budget.computing = take(Overlap::kernels);
  budget.communicating = take(Overlap::collectives);
  budget.copying = take(Overlap::copies);
}

}  // namespace

void add_totals(const GpuWalk& walk, Forecaster& forecaster, const BudgetContext& context,
                const resolve::Resolver& resolver, DeviceRow& row) {
  const resolve::Roster& roster = resolver.roster();
  const std::int64_t origin = roster.origin(roster.gpu(row.gpu).clock);
  MeasuredKinds measured = measure_kinds(walk, context, resolver, origin);
  const bool has_steps = !measured.kinds.empty();
  if (!has_steps && !context.choice.span) measured.kinds.push_back({.cells = walk.whole_run()});
  const Cells none;
  for (MeasuredKind& kind : measured.kinds) {
    const bool leads = &kind == &measured.kinds.front();
    const UnfusedAttention attention = unfused_attention(
        leads ? kind.cells : none, row.sight.is_sampled && leads ? walk.whole_run() : none, context,
        resolver.places());
    const Forecast forecast = forecaster.forecast(walk, row, attention, leads, kind);
    fill_budget(kind.cells, forecast, context, resolver.places(), row, kind.row.budget);
    if (leads) {
      row.budget = kind.row.budget;
      row.forecast = forecast;
      row.waste = sum_waste(kind.cells, context, resolver, row.budget, origin);
      if (attention.loss) row.waste.losses[Waste::math_attention] = *attention.loss;
      add_replayed_waste(forecast, row.budget.total, row.waste);
    }
    if (has_steps) row.kinds.push_back(std::move(kind.row));
  }
  row.budget.steps_found = measured.last_number;
  if (!has_tensor_cores(row)) row.waste.losses.erase(Waste::float32_matmul);
}

}  // namespace warpsight::report
