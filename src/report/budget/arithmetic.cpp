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

/// The kernels of one operator at one stack.
struct OperatorCell {
  Charge charge;
  const KnownOperator* known = nullptr;
  std::uint64_t time = 0;
  double count = 0;
  /// As it was recorded.
  model::NameId own_operator{};
  /// Its shapes were not seen, but are those of other calls.
  bool is_inferred = false;
};

std::vector<OperatorCell> operator_cells(const Cells& cells, const BudgetContext& context) {
  std::vector<OperatorCell> kernels;
  for (const auto& [id, cell] : cells) {
    if (const Charge charge = context.charges[id]; charge.cause() == Cause::compute)
      kernels.push_back({charge, &context.kinds.operator_named(charge.name), cell.time,
                         static_cast<double>(cell.count), charge.name});
  }
  return kernels;
}

// Deals each cell that has no shapes out among the shapes that `seen` has for its operator and
// stack.
std::vector<OperatorCell> with_shapes_of(const Cells& seen, const Cells& cells,
                                         const BudgetContext& context) {
  struct Shapes {
    std::vector<OperatorCell> cells;
    double time = 0;
    double count = 0;
  };
  std::map<std::pair<model::StackId, std::string_view>, Shapes> by_call;
  for (const OperatorCell& one : operator_cells(seen, context)) {
    if (one.known->call.shapes.empty() || one.count == 0) continue;
    Shapes& shapes = by_call[{one.charge.stack, one.known->call.name}];
    shapes.cells.push_back(one);
    shapes.time += static_cast<double>(one.time);
    shapes.count += one.count;
  }
  std::vector<OperatorCell> result;
  for (const OperatorCell& one : operator_cells(cells, context)) {
    const auto found = by_call.find({one.charge.stack, one.known->call.name});
    if (!one.known->call.shapes.empty() || found == by_call.end()) {
      result.push_back(one);
      continue;
    }
    const Shapes& shapes = found->second;
    for (const OperatorCell& like : shapes.cells) {
      const double of_count = like.count / shapes.count;
      const double of_time =
          shapes.time > 0 ? static_cast<double>(like.time) / shapes.time : of_count;
      result.push_back(
          {like.charge, like.known,
           static_cast<std::uint64_t>(std::min(of_time * static_cast<double>(one.time), 0x1p62)),
           of_count * one.count, one.own_operator, true});
    }
  }
  return result;
}

// The rate of a GPU that does the FLOPs of each precision at that precision's peak.
std::optional<double> blended_peak(const std::map<arch::Precision, double>& flops_by_precision,
                                   const arch::Peaks& peaks) {
  double all = 0;
  double seconds = 0;
  for (const auto& [precision, flops] : flops_by_precision) {
    const std::optional<double> peak = peaks.flops_per_second(precision);
    if (!peak) return std::nullopt;
    all += flops;
    seconds += flops / *peak;
  }
  return seconds > 0 ? std::optional(all / seconds) : std::nullopt;
}

}  // namespace

Arithmetic sum_arithmetic(const Cells& cells, bool is_sampled, const arch::Peaks& peaks,
                          const BudgetContext& context) {
  Arithmetic sum;
  std::map<arch::Precision, double> by_precision;
  const Cells none;
  for (const auto& [charge, known, time, count, own_operator, is_inferred] :
       with_shapes_of(is_sampled ? cells : none, cells, context)) {
    if (charge.trait < Trait::arithmetic) continue;
    const std::optional<ProductCost>& product = known->product;
    (product ? sum.counted_time : sum.uncounted_time) += time;
    if (product && is_inferred) sum.inferred_time += time;
    if (!product || !charge.begins_operation) continue;
    sum.flops += product->flops * count;
    const arch::Precision precision =
        std::max(product->precision.value_or(arch::Precision::half), arch::Precision::half);
    by_precision[precision] += product->flops * count;
    if (precision != arch::Precision::half) sum.has_narrow_products = true;
  }
  sum.peak_flops_per_second = blended_peak(by_precision, peaks);
  // The few calls whose shapes were seen must not pass for the step.
  if (is_sampled && sum.uncounted_time > sum.counted_time) sum.flops = 0;
  return sum;
}

// Scores are what a batched product makes, a softmax takes, and another product multiplies.
UnfusedAttention unfused_attention(const Cells& cells, const Cells& seen,
                                   const BudgetContext& context, const resolve::Places& places) {
  std::set<Scores> made;
  std::set<Scores> multiplied;
  std::map<Scores, Charge> softened;
  std::map<Scores, std::uint64_t> times;
  std::multimap<Scores, std::pair<model::StackId, model::NameId>> kernels;
  for (const OperatorCell& cell : with_shapes_of(seen, cells, context)) {
    const model::OperatorCall& call = cell.known->call;
    if (call.shapes.empty() || cell.known->category == Category::attention) continue;
    std::set<Scores> touched;
    if (const auto scores = scores_made_by(call)) touched.insert(*made.insert(*scores).first);
    for (const model::Numbers& shape : call.shapes) {
      if (const auto scores = as_scores(shape)) touched.insert(*scores);
    }
    for (const Scores& scores : touched) {
      times[scores] += cell.time;
      kernels.insert({scores, {cell.charge.stack, cell.own_operator}});
    }
    const std::optional<Scores> first = as_scores(call.shapes.front());
    if (first && call.name == "aten::bmm") multiplied.insert(*first);
    if (first && call.name == "aten::_softmax") softened.try_emplace(*first, cell.charge);
  }
  UnfusedAttention attention;
  std::set<model::StackId> stacks;
  std::optional<WasteSummary::Loss>& loss = attention.loss;
  for (const auto& [scores, charge] : softened) {
    if (!made.contains(scores) || !multiplied.contains(scores)) continue;
    for (auto [kernel, end] = kernels.equal_range(scores); kernel != end; ++kernel) {
      attention.kernels.insert(kernel->second);
      stacks.insert(kernel->second.first);
    }
    if (!loss) loss.emplace();
    loss->time += times[scores];
    if (times[scores] <= loss->time_at_place) continue;
    loss->time_at_place = times[scores];
    loss->place = places.of(charge.stack);
    loss->shapes = {context.kinds.operator_named(charge.name).call.shapes.front()};
  }
  // The same calls also copy their operands into order, which a fused kernel need not.
  stacks.erase(model::StackId::none);
  for (const OperatorCell& cell : operator_cells(cells, context)) {
    if (stacks.contains(cell.charge.stack) && cell.charge.trait < Trait::arithmetic)
      attention.kernels.emplace(cell.charge.stack, cell.own_operator);
  }
  return attention;
}

}  // namespace warpsight::report
