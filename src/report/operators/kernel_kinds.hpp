// What is known of a kernel from its name and its operator. Each is worked out only once.
#pragma once

#include <unordered_map>

#include "report/kernel_work.hpp"
#include "report/operators/flops.hpp"
#include "resolve/by_id.hpp"
#include "resolve/functions.hpp"

namespace warpsight::report {

struct KnownOperator {
  model::OperatorCall call;  // With no `values`.
  /// That of all its kernels, where it does one kind of work.
  std::optional<Category> category;
  /// That of its kernels whose own names tell nothing.
  Category fallback = Category::other;
  /// These two are of one call.
  std::optional<ProductCost> product;
  std::optional<double> bytes;
};

/// What a step's FLOPs and the findings need to know of one execution.
enum class Trait : std::uint8_t {
  none,
  small_elementwise,
  small_update,   // The same, in an optimizer's step.
  listed_update,  // One of Adam's passes over a list of tensors.
  nchw_normalization,
  // These are products, convolutions and attention.
  arithmetic,
  float32_product,
  odd_float32_product,  // Its sizes would keep it from the fastest kernels for tensor cores.
  misaligned_product,
  layout_conversion,
};

/// The only thing about a kernel's time that its Trait depends on.
constexpr bool is_large_kernel(std::int64_t duration) { return duration >= 50'000; }

class KernelKinds {
 public:
  explicit KernelKinds(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// For a Site's `operation`.
  const KnownOperator& operator_named(model::NameId text);
  Category category_of(const model::Site& site, const resolve::Function& function);
  Trait trait_of(const model::Site& site, const resolve::Function& function, bool large);

 private:
  struct KnownKernel {
    Category category{};
    Trait if_small{};
    Trait if_large{};
    bool converts_layout = false;
    bool normalizes_nchw = false;
    bool updates_list = false;
  };

  const KnownKernel& known(const resolve::Function& function);
  /// The name of the optimizer's range around it, or nothing.
  std::string_view optimizer_of(model::PathId range);
  bool is_in_closure(model::StackId stack);

  const model::Dictionary* dictionary_;
  std::unordered_map<model::NameId, KnownOperator> operators_;
  resolve::ById<resolve::FunctionId, std::optional<KnownKernel>> kernels_;
  resolve::ById<model::PathId, std::optional<std::string_view>> optimizers_;
  resolve::ById<model::StackId, std::optional<bool>> in_closure_;
};

}  // namespace warpsight::report
