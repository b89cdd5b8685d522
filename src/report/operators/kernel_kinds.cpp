#include "report/operators/kernel_kinds.hpp"

#include <algorithm>

#include "model/frameworks/roles.hpp"
#include "model/standby.hpp"
#include "report/operators/categories.hpp"
#include "report/operators/traffic.hpp"

namespace warpsight::report {
namespace {

bool has_odd_size(const model::OperatorCall& call) {
  const auto is_odd = [](std::int64_t size) { return size % 4 != 0; };
  return std::ranges::any_of(call.shapes, [&](const model::Numbers& shape) {
    return shape.size() == 2 && std::ranges::any_of(shape, is_odd);
  });
}

}  // namespace

const KnownOperator& KernelKinds::operator_named(model::NameId text) {
  const auto [entry, added] = operators_.try_emplace(text);
  if (added) {
    const model::OperatorCall call = model::operator_call_in(dictionary_->text(text));
    const std::optional<ProductCost> product = product_cost_of(call);
    entry->second = {{call.name, call.shapes, call.dtypes},
                     category_of_operator(call.name),
                     fallback_category_of_operator(call.name),
                     product,
                     product ? product->bytes : bytes_moved_by(call)};
  }
  return entry->second;
}

const KernelKinds::KnownKernel& KernelKinds::known(const resolve::Function& function) {
  std::optional<KnownKernel>& kernel = kernels_[function.id];
  if (kernel) return *kernel;
  kernel = {category_of_kernel(function.name), Trait::none, Trait::arithmetic};
  if (kernel->category == Category::elementwise && is_unfused_elementwise(function.name))
    kernel->if_small = Trait::small_elementwise;
  if (is_plain_float32_product(function.name)) kernel->if_large = Trait::float32_product;
  if (is_misaligned_product(function.name)) kernel->if_large = Trait::misaligned_product;
  kernel->converts_layout = is_layout_conversion(function.name);
  kernel->normalizes_nchw = is_nchw_normalization(function.name);
  kernel->updates_list = is_unfused_list_kernel(function.name);
  return *kernel;
}

std::string_view KernelKinds::optimizer_of(model::PathId range) {
  std::optional<std::string_view>& found = optimizers_[range];
  if (found) return *found;
  found.emplace();
  for (const model::PathNode& node : dictionary_->nodes(range)) {
    if (model::is_optimizer_step(dictionary_->text(node.name)))
      found = dictionary_->text(node.name);
  }
  return *found;
}

// Lightning and L-BFGS have the optimizer's step call the model.
bool KernelKinds::is_in_closure(model::StackId stack) {
  std::optional<bool>& inside = in_closure_[stack];
  if (inside) return *inside;
  inside = false;
  for (const model::StackNode& frame : dictionary_->nodes(stack)) {
    const auto has = [&](model::Role role) { return dictionary_->frame_has(role, frame); };
    if (has(model::Role::enters_optimizer)) inside = false;
    if (has(model::Role::optimizer_closure) || has(model::Role::calls_model)) inside = true;
  }
  return *inside;
}

Category KernelKinds::category_of(const model::Site& site, const resolve::Function& function) {
  if (function.collective) return Category::communication;
  const KnownOperator& operation = operator_named(site.operation);
  Category own = operation.category.value_or(known(function).category);
  if (own == Category::other) own = operation.fallback;
  if (site.backward || optimizer_of(site.range).empty()) return own;
  // With no stack to tell, few optimizers multiply matrices.
  const bool is_the_models = site.stack == model::StackId::none ? own <= Category::normalization
                                                                : is_in_closure(site.stack);
  return is_the_models ? own : Category::optimizer;
}

Trait KernelKinds::trait_of(const model::Site& site, const resolve::Function& function,
                            bool large) {
  const Category category = category_of(site, function);
  if (category == Category::matrix_product && large) {
    const Trait trait = known(function).if_large;
    return trait == Trait::float32_product && has_odd_size(operator_named(site.operation).call)
               ? Trait::odd_float32_product
               : trait;
  }
  if (large && known(function).normalizes_nchw) return Trait::nchw_normalization;
  if (known(function).converts_layout) return Trait::layout_conversion;
  if (known(function).updates_list && category == Category::optimizer &&
      model::range_has(model::Role::fusable_optimizer, optimizer_of(site.range)))
    return Trait::listed_update;
  if (category <= Category::convolution) return Trait::arithmetic;
  if (large || known(function).if_small == Trait::none) return Trait::none;
  return category == Category::optimizer ? Trait::small_update : Trait::small_elementwise;
}

}  // namespace warpsight::report
