#include "report/operators/flops.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "report/operators/traffic.hpp"

namespace warpsight::report {
namespace {

using model::Numbers;
using model::OperatorCall;
using MaybeCost = std::optional<ProductCost>;

template <class Item>
const Item& item_of(const std::vector<Item>& items, std::size_t at) {
  static const Item none;
  return at < items.size() ? items[at] : none;
}

std::uint32_t as_size(std::int64_t size) {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(size, 0, 1 << 30));
}

std::optional<arch::Precision> precision_of(std::string_view dtype) {
  if (dtype == "float32") return arch::Precision::float32;
  if (dtype == "float16" || dtype == "bfloat16") return arch::Precision::half;
  if (dtype.starts_with("float8")) return arch::Precision::float8;
  if (dtype.starts_with("float4")) return arch::Precision::float4;
  return std::nullopt;
}

// For an operator whose tensors all have the dtype of its first, and `elements` in all.
ProductCost cost_in_one_dtype(const OperatorCall& call, double flops, double elements) {
  const std::string& dtype = item_of(call.dtypes, 0);
  ProductCost cost{.flops = flops, .precision = precision_of(dtype)};
  if (element_size(dtype) > 0) cost.bytes = elements * element_size(dtype);
  return cost;
}

struct MatrixProduct {
  std::string_view name;
  /// Which argument the left matrix is. The right one follows it.
  std::size_t left = 0;
  /// The bytes of an element of the result, where that is not the left matrix's dtype.
  double result_size = 0;
  /// The argument that is added to the result.
  std::optional<std::size_t> addend;
  /// For a grouped product: the argument that has the end of each group.
  std::optional<std::size_t> offsets;
};

// A scaled product's result is taken to be in half precision, since its dtype is not recorded.
constexpr auto matrix_products = std::to_array<MatrixProduct>({
    {"aten::mm"},
    {"aten::bmm"},
    {"aten::addmm", 1, 0, 0},
    {"aten::addmm_", 1, 0, 0},
    {"aten::baddbmm", 1, 0, 0},
    {"aten::baddbmm_", 1, 0, 0},
    {"aten::_addmm_activation", 1, 0, 0},
    {"aten::_int_mm", 0, 4},
    {"aten::_scaled_mm", 0, 2},
    {"aten::_scaled_mm_v2", 0, 2},
    {"_C::cutlass_scaled_mm", 1, 2},
    {"aten::_grouped_mm", 0, 0, {}, 2},
    {"aten::_scaled_grouped_mm", 0, 2, {}, 4},
    {"aten::_scaled_grouped_mm_v2", 0, 2, {}, 8},
});

// In a grouped product, an operand with two axes is cut into the groups. Its sizes are those of all
// groups together, so the other operand's first axis multiplies nothing.
MaybeCost matrix_product(const OperatorCall& call, const MatrixProduct& product) {
  const Numbers& left = item_of(call.shapes, product.left);
  const Numbers& right = item_of(call.shapes, product.left + 1);
  if (left.size() < 2 || right.size() < 2 || left.back() != right[right.size() - 2] ||
      (left.size() != right.size() && !product.offsets))
    return std::nullopt;
  const bool is_cut = left.size() != right.size();
  const double rows =
      element_count(std::span(left).first(left.size() - 1).last(is_cut ? 1 : left.size() - 1));
  double results = rows * static_cast<double>(right.back());
  const std::string& dtype = item_of(call.dtypes, product.left);
  ProductCost cost{.precision = precision_of(dtype)};
  if (left.size() == 2 && !product.offsets) cost.size.tokens = as_size(left.front());
  const double packed = cost.precision == arch::Precision::float4 ? 2 : 1;
  cost.flops = 2 * results * static_cast<double>(left.back()) * packed;

  // A group with no rows leaves its matrix unread, which is likely where the rows are few.
  constexpr std::int64_t least_per_group = 16;
  if (is_cut && (left.size() == 2 ? left.front() / least_per_group < right.front()
                                  : right.back() / least_per_group < left.front()))
    return cost;
  // Cut along the axis that is summed over, each group has a result of its own.
  if (product.offsets && left.size() == 2 && !is_cut)
    results *= element_count(item_of(call.shapes, *product.offsets));
  const double size = element_size(dtype);
  const double right_size = element_size(item_of(call.dtypes, product.left + 1));
  if (size == 0 || right_size == 0) return cost;
  const double added = product.addend ? element_count(item_of(call.shapes, *product.addend)) : 0;
  cost.bytes = size * (element_count(left) + added) + right_size * element_count(right) +
               (product.result_size > 0 ? product.result_size : size) * results;
  return cost;
}

// Each place of the smaller image meets the whole filter.
std::optional<double> convolution_flops(const Numbers& image, const Numbers& filter) {
  if (image.size() < 3 || image.size() != filter.size()) return std::nullopt;
  return 2 * static_cast<double>(image.front()) * element_count(std::span(image).subspan(2)) *
         element_count(filter);
}

// For those whose result has a shape that is not worked out.
MaybeCost convolution_over(const OperatorCall& call, std::size_t image) {
  const auto flops =
      convolution_flops(item_of(call.shapes, image), item_of(call.shapes, image + 1));
  if (!flops) return std::nullopt;
  return ProductCost{.flops = *flops, .precision = precision_of(item_of(call.dtypes, image))};
}

MaybeCost forward_convolution(const OperatorCall& call, std::size_t padding, std::size_t stride,
                              std::size_t dilation) {
  const Numbers& image = item_of(call.shapes, 0);
  const Numbers& filter = item_of(call.shapes, 1);
  const Numbers& paddings = item_of(call.values, padding);
  const Numbers& strides = item_of(call.values, stride);
  const Numbers& dilations = item_of(call.values, dilation);
  for (const Numbers* list : {&paddings, &strides, &dilations}) {
    if (list->size() + 2 != image.size() || image.size() != filter.size()) return std::nullopt;
  }
  Numbers result{image.front(), filter.front()};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const auto real = [](std::int64_t number) { return static_cast<double>(number); };
    const double room = real(image[axis + 2]) + 2 * real(paddings[axis]) - 1 -
                        real(dilations[axis]) * (real(filter[axis + 2]) - 1);
    if (strides[axis] < 1 || room < 0 || room > 1e15) return std::nullopt;
    result.push_back(static_cast<std::int64_t>(room) / strides[axis] + 1);
  }
  const auto flops = convolution_flops(result, filter);
  if (!flops) return std::nullopt;
  ProductCost cost = cost_in_one_dtype(
      call, *flops, element_count(image) + element_count(filter) + element_count(result));
  cost.size.batch = as_size(image.front());
  return cost;
}

// Each of the two gradients reads one of the image and the filter, and writes the other's size.
MaybeCost backward_convolution(const OperatorCall& call) {
  const Numbers& transposed = item_of(call.values, 7);
  const Numbers& wanted = item_of(call.values, 10);
  if (transposed.size() != 1 || wanted.size() != 3) return std::nullopt;
  const Numbers& gradient = item_of(call.shapes, 0);
  const Numbers& image = item_of(call.shapes, 1);
  const Numbers& filter = item_of(call.shapes, 2);
  const auto one = convolution_flops(transposed.front() != 0 ? image : gradient, filter);
  if (!one) return std::nullopt;
  const double passes = (wanted[0] != 0 ? 1 : 0) + (wanted[1] != 0 ? 1 : 0);
  return cost_in_one_dtype(
      call, *one * passes,
      element_count(gradient) + passes * (element_count(image) + element_count(filter)));
}

// Where queries and keys differ in number, back ends differ in the corner that the mask starts at.
std::optional<double> unmasked_share(const Numbers& causal, std::int64_t queries,
                                     std::int64_t keys) {
  if (causal.size() != 1) return std::nullopt;
  if (causal.front() == 0) return 1;
  if (queries != keys || keys < 1) return std::nullopt;
  return 0.5 + 0.5 / static_cast<double>(keys);
}

// The backward pass forms the scores again, and writes a gradient for each tensor that it reads.
MaybeCost attention(const OperatorCall& call, std::size_t causal) {
  const bool backward = call.name.ends_with("_backward");
  const std::size_t length = call.name.find("cudnn") == std::string::npos ? 1 : 2;
  const std::size_t first = backward ? 1 : 0;
  const Numbers& queries = item_of(call.shapes, first);
  const Numbers& keys = item_of(call.shapes, first + 1);
  const Numbers& values = item_of(call.shapes, first + 2);
  if (queries.size() != 4 || keys.size() != 4 || values.size() != 4) return std::nullopt;
  // Sequences that are packed into one come with a list of their ends, which is not in the trace.
  const auto rest = std::span(call.shapes).subspan(first + 3);
  if (std::ranges::any_of(rest,
                          [](const Numbers& shape) { return shape.size() == 1 && shape[0] > 2; }))
    return std::nullopt;
  const double rows = element_count(std::span(queries).first(3));
  const double flops = 2 * rows * static_cast<double>(keys[length]) *
                       ((backward ? 3 : 1) * static_cast<double>(queries[3]) +
                        (backward ? 2 : 1) * static_cast<double>(values[3]));
  const double elements = element_count(queries) + element_count(keys) + element_count(values) +
                          rows * static_cast<double>(values[3]);
  ProductCost cost = cost_in_one_dtype(call, flops, (backward ? 2 : 1) * elements);
  cost.size = {.batch = as_size(queries.front()), .length = as_size(keys[length])};
  cost.needed_share = unmasked_share(item_of(call.values, causal), queries[length], keys[length]);
  return cost;
}

MaybeCost unchecked_cost(const OperatorCall& call) {
  const std::string_view name = call.name;
  if (const auto* product = std::ranges::find(matrix_products, name, &MatrixProduct::name);
      product != matrix_products.end())
    return matrix_product(call, *product);
  if (const auto causal = model::causal_argument_of(name)) return attention(call, *causal);
  if (name == "aten::cudnn_convolution") return forward_convolution(call, 2, 3, 4);
  if (name == "aten::_conv_depthwise2d" || name == "aten::conv_depthwise3d")
    return forward_convolution(call, 5, 4, 6);
  if (name == "aten::cudnn_convolution_transpose") return convolution_over(call, 0);
  if (name == "aten::convolution_backward") return backward_convolution(call);
  if (name == "aten::cudnn_convolution_backward_input") return convolution_over(call, 1);
  return std::nullopt;
}

}  // namespace

std::optional<ProductCost> product_cost_of(const OperatorCall& call) {
  MaybeCost cost = unchecked_cost(call);
  if (!cost || !(cost->flops >= 0 && cost->flops < 1e19)) return std::nullopt;
  if (cost->bytes) cost->bytes = if_plausible(*cost->bytes);
  return cost;
}

}  // namespace warpsight::report
