#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace warpsight::model {

/// `CUDA_ERROR_OUT_OF_MEMORY` for a driver call, `cudaErrorMemoryAllocation` for a runtime call.
std::string error_name(std::string_view plain_call, std::uint32_t code);

/// Whether the error is sticky: the context is dead, and every later call repeats the code.
bool is_fatal_error(std::uint32_t code);

/// No image for this GPU (209), or PTX that is too new for this driver (222).
inline bool is_missing_code_error(std::uint32_t code) { return code == 209 || code == 222; }

inline constexpr std::uint32_t out_of_memory_error = 2;

/// Tells one process's new errors from repeats, from "not ready" and from probes.
class ErrorFilter {
 public:
  bool is_new(std::string_view plain_call, std::uint32_t code);
  /// After a context is destroyed, the same fatal error would be a new one.
  void forget_fatal() { fatal_codes_.clear(); }

 private:
  std::set<std::uint32_t> fatal_codes_;
};

}  // namespace warpsight::model
