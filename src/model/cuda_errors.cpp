#include "model/cuda_errors.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <array>

#include "model/cuda_calls.hpp"

namespace warpsight::model {
namespace {

struct NamedError {
  std::uint32_t code;
  std::string_view name;
};

constexpr auto named_errors = std::to_array<NamedError>({
#include "cuda_error_names.inc"
});

}  // namespace

std::string error_name(std::string_view plain_call, std::uint32_t code) {
  const std::string_view prefix = is_runtime_call(plain_call) ? "cudaError" : "CUDA_ERROR_";
  for (const NamedError& error : named_errors) {
    if (error.code == code && error.name.starts_with(prefix)) return std::string(error.name);
  }
  return fmt::format("{}{}", prefix, code);
}

// The runtime uses the driver's numbers for all of these.
bool is_fatal_error(std::uint32_t code) {
  switch (code) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
      return true;
    default:
      return false;
  }
}

bool ErrorFilter::is_new(std::string_view plain_call, std::uint32_t code) {
  if (is_fatal_error(code)) return fatal_codes_.insert(code).second;
  // Static destructors free memory after CUDA has shut down, and are told so.
  if (code == CUDA_SUCCESS || code == CUDA_ERROR_NOT_READY || code == CUDA_ERROR_DEINITIALIZED) {
    return false;
  }
  // Trying is the only way to learn whether a kind of shareable handle may be created.
  const bool refused = code == CUDA_ERROR_NOT_PERMITTED || code == CUDA_ERROR_NOT_SUPPORTED;
  if (refused && plain_call == "cuMemCreate") return false;
  return !is_probe(plain_call);
}

}  // namespace warpsight::model
