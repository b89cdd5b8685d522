#pragma once

#include <optional>

#include "arch/peaks.hpp"
#include "model/operator_call.hpp"
#include "report/step_size.hpp"

namespace warpsight::report {

/// What one call of a matrix product, a convolution or attention takes.
struct ProductCost {
  /// As PyTorch's FlopCounterMode counts them: a multiply-add is two, and a causal mask saves none.
  double flops = 0;
  /// With each operand read once and the result written once.
  std::optional<double> bytes;
  /// The part of `flops` that no mask saves. Empty where the mask is not known.
  std::optional<double> needed_share = 1;
  /// That of its dtype, so never `tf32`.
  std::optional<arch::Precision> precision;
  /// What it shows of its step, if it is in a forward pass.
  StepSize size;
};

/// Empty for any other operator, or where its arguments are not known well enough.
std::optional<ProductCost> product_cost_of(const model::OperatorCall& call);

}  // namespace warpsight::report
