#pragma once

#include <optional>
#include <string_view>

#include "warpsight/architecture.hpp"

namespace warpsight::arch {

/// The capability of a product, such as `H100`, `rtx4090` or `NVIDIA A100-SXM4-80GB`.
std::optional<ComputeCapability> capability_of_product(std::string_view name);

/// A few well-known products, for people to recognise a capability by. Empty if there are none.
std::string_view typical_products(ComputeCapability capability);

}  // namespace warpsight::arch
