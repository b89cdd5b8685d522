#pragma once

#include <set>
#include <string>
#include <vector>

#include "symbols/debug_info.hpp"

namespace warpsight::symbols {

/// Recognises what the CUDA toolkit puts into a binary between the user's line and the driver: the
/// static runtime, launch stubs, and the host function that has a kernel's name and line.
class CudaGlue {
 public:
  void add_kernel(std::string_view name);
  /// Stubs name their kernels too, even where the launch failed before it reached the driver.
  void learn_from(const CodePlaces& places);
  /// Takes the places of one address.
  [[nodiscard]] std::vector<CodePlace> without_glue(const std::vector<CodePlace>& places,
                                                    bool calls_stub) const;

 private:
  [[nodiscard]] bool is_kernel(const CodePlace& place, bool calls_stub) const;

  std::set<std::string> launched_;
  std::set<std::string> with_stubs_;
  std::set<std::string> short_names_with_stubs_;
};

/// nvcc's stubs are called by the kernel's host function. Clang's are that function.
bool is_nvcc_stub(const CodePlace& place);

/// Demangled, and without the suffix of a compiler's clone, such as `.cold`.
std::string function_name(std::string_view symbol);

}  // namespace warpsight::symbols
