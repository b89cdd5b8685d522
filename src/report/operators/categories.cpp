#include "report/operators/categories.hpp"

#include <array>
#include <span>

#include "base/kernel_names.hpp"
#include "base/name_words.hpp"
#include "base/text.hpp"

namespace warpsight::report {
namespace {

struct Signs {
  Category category;
  std::string_view words;
};

// In each table the first row that fits counts: a convolution's kernel is often named as a product.
constexpr auto operator_signs = std::to_array<Signs>({
    {Category::elementwise, "::_foreach_copy"},
    {Category::optimizer, "::_foreach_ ::_fused_adam ::_fused_sgd ::_fused_adagrad ::_amp_"},
    {Category::attention, "attention flash_attn"},
    {Category::convolution, "convolution ::_conv_ ::conv1d ::conv2d ::conv3d slow_conv"},
    {Category::normalization, "batch_norm layer_norm group_norm rms_norm instance_norm softmax"},
    {Category::matrix_product,
     "::mm ::bmm ::addmm ::baddbmm ::matmul ::mv ::addmv ::_addmm scaled_mm grouped_mm ::_int_mm "
     "pack_mm"},
    {Category::indexing, "::index ::_index ::gather ::scatter ::embedding ::_embedding ::cat"},
});

// The other tables are searched in `snake_words`. These are namespaces that do one kind of work.
constexpr auto library_signs = std::to_array<Signs>({
    {Category::attention, "_flash_ _fmha_ _attention_"},
    {Category::normalization, "_norm_ _normalization_"},
    {Category::elementwise, "_activation_"},
    {Category::reduction, "_sampling_"},
    {Category::indexing, "_routing_"},
});

constexpr auto kernel_signs = std::to_array<Signs>({
    {Category::optimizer, "multi_tensor_apply fusedadam fused_adam adam_kernel optimizer"},
    // These fill a cache of keys, or turn them, and are often named after the attention they serve.
    {Category::indexing, "_and_cache _store_kv _append_paged _kv_indices _kv_buffer"},
    {Category::attention,
     "_flash_ fmha attention attn sdpa _mla_ _batch_decode_ _batch_prefill_ _single_decode_ "
     "_single_prefill_ _merge_state _fwd_kernel_stage _fwd_grouped_kernel_stage"},
    {Category::normalization,
     "batch_norm batchnorm bn_fw bn_bw layer_norm layernorm rms_norm rmsnorm group_norm groupnorm "
     "gamma_beta rowwise_moments softmax soft_max _ln_fwd _ln_bwd"},
    {Category::elementwise, "rotary _rope_"},
    {Category::convolution,
     "convol conv1d conv2d conv3d conv_ scudnn fprop dgrad wgrad winograd nchw_to_nhwc "
     "nhwc_to_nchw im2col col2im fft2d_ cudnn"},
    {Category::matrix_product,
     "gemm gemv nvjet matmul mat_mul _mul_mat_ _bmm_ _mm_ _cijk_ split_kreduce split_k_reduce "
     "marlin machete _fused_moe_kernel_"},
    {Category::indexing,
     "index indices gather scatter embedding cat_array sort grad_weight segment nonzero "
     "masked_select permute routing moe_align"},
    {Category::reduction,
     "reduce reduction pool scan topk top_k argmax loss cross_entropy sampling _sum_ nvfuser_inner "
     "nvfuser_outer"},
    {Category::elementwise,
     "elementwise pointwise loop_ wrapped_ dropout transpose cupy_ _and_mul broadcast_kernel quant "
     "_cast_ _copy_ swiglu _silu_ _gelu_"},
});

// Inductor names a kernel after all that it fuses, behind the kind of code that it generated.
std::optional<Category> category_of_generated(const std::string& words) {
  if (words.starts_with("_triton_poi_")) return Category::elementwise;
  if (words.starts_with("_triton_red_") || words.starts_with("_triton_per_"))
    return contains_any(words, "_norm softmax") ? Category::normalization : Category::reduction;
  if (!words.starts_with("_triton_tem_")) return std::nullopt;
  if (contains_any(words, "flex_attention flex_decoding")) return Category::attention;
  return contains_any(words, "convolution") ? Category::convolution : Category::matrix_product;
}

std::optional<Category> first_fit(std::span<const Signs> table, const std::string& name) {
  for (const auto& [category, words] : table) {
    if (contains_any(name, words)) return category;
  }
  return std::nullopt;
}

// The types of its parameters say nothing of what it does.
std::string_view before_parameters(std::string_view demangled) {
  std::size_t end = demangled.size();
  for (int depth = 0; demangled.ends_with(')') && end > 0;) {
    const char letter = demangled[--end];
    depth += letter == ')' ? 1 : letter == '(' ? -1 : 0;
    if (depth == 0) break;
  }
  return demangled.substr(0, end);
}

}  // namespace

std::string_view name_of(Category category) {
  constexpr std::array names{"matrix_product", "attention", "convolution", "normalization",
                             "elementwise",    "reduction", "indexing",    "optimizer",
                             "communication",  "other"};
  return names.at(static_cast<std::size_t>(category));
}

std::optional<Category> category_of_operator(std::string_view name) {
  // Inductor's kernels stand as operators too, and are named after all that they fuse.
  if (name.starts_with("triton_")) return std::nullopt;
  return first_fit(operator_signs, lower_case(name));
}

Category category_of_kernel(std::string_view demangled) {
  const std::string own = snake_words(short_name(demangled));
  if (const auto generated = category_of_generated(own)) return *generated;
  if (const auto of_library = first_fit(library_signs, snake_words(scope_of(demangled))))
    return *of_library;
  if (const auto named = first_fit(kernel_signs, own)) return *named;
  return first_fit(kernel_signs, snake_words(before_parameters(demangled)))
      .value_or(Category::other);
}

Category fallback_category_of_operator(std::string_view name) {
  // Others, such as a compiled graph's, launch kernels of any kind.
  if (name.find("::") == std::string_view::npos || name.starts_with("autograd::"))
    return Category::other;
  return first_fit(kernel_signs, snake_words(name)).value_or(Category::other);
}

bool uses_tf32(std::string_view demangled) {
  return demangled.starts_with("nvjet") || contains_any(demangled, "tf32 tensorop tfloat32");
}

bool is_plain_float32_product(std::string_view demangled) {
  const auto has = [&](std::string_view word) { return demangled.find(word) < demangled.size(); };
  return (has("sgemm") || has("gemm_f32f32_f32f32")) && !has("tf32") && !has("tensorop");
}

bool is_misaligned_product(std::string_view demangled) {
  const std::size_t mark = demangled.find("_align");
  if (mark == std::string_view::npos || demangled.find("tensorop") > mark) return false;
  const std::string_view rest = demangled.substr(mark + 6);
  const std::string_view elements = rest.substr(0, rest.find_first_not_of("0123456789"));
  // Its double and complex products are aligned with one element.
  const auto has = [&](std::string_view word) { return demangled.find(word) < mark; };
  const bool half = has("f16") || has("_h1") || has("_h8");
  return (half && elements == "2") || ((half || has("_s1688")) && elements == "1");
}

bool is_layout_conversion(std::string_view demangled) {
  return demangled.find("nchwToNhwc") < demangled.size() ||
         demangled.find("nhwcToNchw") < demangled.size();
}

bool is_nchw_normalization(std::string_view demangled) {
  return demangled.find("at::native::batch_norm_") < demangled.size() &&
         demangled.find("channels_last") == std::string_view::npos;
}

bool is_unfused_list_kernel(std::string_view demangled) {
  return demangled.find("multi_tensor_apply_kernel") < demangled.size() &&
         demangled.find("at::native::") < demangled.size() &&
         demangled.find("Fused") == std::string_view::npos &&
         // Even a fused optimizer counts its steps with one of these.
         demangled.find("std::plus") == std::string_view::npos;
}

bool is_unfused_elementwise(std::string_view demangled) {
  return demangled.starts_with("cupy_") || (demangled.find("at::native::") < demangled.size() &&
                                            demangled.find("elementwise") < demangled.size());
}

}  // namespace warpsight::report
