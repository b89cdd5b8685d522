#include "report/budget/arithmetic.hpp"

#include <array>
#include <set>

namespace warpsight::report {
namespace {

/// How many matrices, and their rows and columns.
using Scores = std::array<std::int64_t, 3>;

std::optional<Scores> as_scores(const model::Numbers& shape) {
  constexpr std::int64_t least_tokens = 64;
  constexpr std::int64_t most_matrices = 1 << 30;
  const auto sane = [](std::int64_t size) { return size > 0 && size < most_matrices; };
  if ((shape.size() != 3 && shape.size() != 4) || !std::ranges::all_of(shape, sane))
    return std::nullopt;
  const Scores scores{shape[0] * (shape.size() == 4 ? shape[1] : 1), shape[shape.size() - 2],
                      shape.back()};
  return std::min(scores[1], scores[2]) >= least_tokens ? std::optional(scores) : std::nullopt;
}

std::optional<Scores> scores_made_by(const model::OperatorCall& call) {
  const std::size_t left = call.name == "aten::baddbmm" ? 1 : 0;
  if ((call.name != "aten::bmm" && left == 0) || call.shapes.size() < left + 2 ||
      call.shapes[left].size() != 3 || call.shapes[left + 1].size() != 3) {
    return std::nullopt;
  }
  return as_scores({call.shapes[left][0], call.shapes[left][1], call.shapes[left + 1][2]});
}

template <class Visit>
void for_each_kernel(const Cells& cells, const BudgetContext& context, const Visit& visit) {
  for (const auto& [id, cell] : cells) {
    if (const Charge charge = context.charges[id]; charge.cause() == Cause::compute)
      visit(charge, context.kinds.operator_named(charge.name), cell);
  }
}

}  // namespace

Arithmetic sum_arithmetic(const Cells& cells, const BudgetContext& context) {
  Arithmetic sum;
  for_each_kernel(cells, context,
                  [&](const Charge& charge, const KnownOperator& known, const Cell& cell) {
                    if (charge.trait < Trait::arithmetic) return;
                    (known.flops ? sum.counted_time : sum.uncounted_time) += cell.time;
                    if (charge.begins_operation)
                      sum.flops += known.flops.value_or(0) * static_cast<double>(cell.count);
                  });
  return sum;
}

// Scores are what a batched product makes, a softmax takes, and another product multiplies.
std::optional<WasteSummary::Loss> unfused_attention(const Cells& cells,
                                                    const BudgetContext& context,
                                                    const resolve::Places& places) {
  std::set<Scores> made;
  std::set<Scores> multiplied;
  std::map<Scores, Charge> softened;
  std::map<Scores, std::uint64_t> times;
  for_each_kernel(cells, context,
                  [&](const Charge& charge, const KnownOperator& known, const Cell& cell) {
                    const model::OperatorCall& call = known.call;
                    if (call.shapes.empty() || known.category == Category::attention) return;
                    std::set<Scores> touched;
                    if (const auto scores = scores_made_by(call))
                      touched.insert(*made.insert(*scores).first);
                    for (const model::Numbers& shape : call.shapes) {
                      if (const auto scores = as_scores(shape)) touched.insert(*scores);
                    }
                    for (const Scores& scores : touched) times[scores] += cell.time;
                    const std::optional<Scores> first = as_scores(call.shapes.front());
                    if (first && call.name == "aten::bmm") multiplied.insert(*first);
                    if (first && call.name == "aten::_softmax")
                      softened.try_emplace(*first, charge);
                  });
  std::optional<WasteSummary::Loss> loss;
  for (const auto& [scores, charge] : softened) {
    if (!made.contains(scores) || !multiplied.contains(scores)) continue;
    if (!loss) loss.emplace();
    loss->time += times[scores];
    if (times[scores] <= loss->time_at_place) continue;
    loss->time_at_place = times[scores];
    loss->place = places.of(charge.stack);
    loss->shapes = {context.kinds.operator_named(charge.name).call.shapes.front()};
  }
  return loss;
}

}  // namespace warpsight::report
