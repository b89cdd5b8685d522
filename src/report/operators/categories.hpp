// What kind of work a kernel does. The evidence counts in this order: its operator, its library,
// its own name, the types that it is instantiated with, and last the words of any other operator.
#pragma once

#include <optional>
#include <string_view>

#include "report/kernel_work.hpp"

namespace warpsight::report {

/// Empty for an operator that is not known to launch only one kind of kernel.
std::optional<Category> category_of_operator(std::string_view name);
Category category_of_kernel(std::string_view demangled);
/// By the words of its name, as if it were a kernel.
Category fallback_category_of_operator(std::string_view name);

/// Whether a kernel of a float32 product computes in TF32.
bool uses_tf32(std::string_view demangled);
/// Whether it is one of cuBLAS's or CUTLASS's float32 products that use no tensor cores.
bool is_plain_float32_product(std::string_view demangled);
/// Whether it is one that they fall back on when a row's length in bytes is no multiple of 8.
bool is_misaligned_product(std::string_view demangled);
/// Whether it is PyTorch's or CuPy's kernel for a single elementwise operation.
bool is_unfused_elementwise(std::string_view demangled);
/// cuDNN's, between NCHW and NHWC.
bool is_layout_conversion(std::string_view demangled);
/// PyTorch's own batch normalization, which is far slower than its twin for channels_last.
bool is_nchw_normalization(std::string_view demangled);
/// One of PyTorch's `_foreach_` kernels.
bool is_unfused_list_kernel(std::string_view demangled);

}  // namespace warpsight::report
