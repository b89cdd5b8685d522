// What a cubin tells of its kernels: local memory, spills and where they are defined.
//
// NVIDIA does not publish the layout of `.nv.info`. This was read from the output of ptxas 12
// and 13.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsight::binary {

/// As model::KernelCode.
struct CubinKernel {
  std::string name;
  std::uint32_t registers = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t instructions = 0;
  std::uint32_t spill_instructions = 0;
  std::string file;
  std::uint32_t line = 0;
};

/// Throws Unreadable for what is no cubin.
std::vector<CubinKernel> kernels_of_cubin(std::string_view cubin);

}  // namespace warpsight::binary
