// What the fake CUDA and the fake NVML must agree on.
#pragma once

#include <cstdlib>
#include <string>

namespace fake {

inline int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

/// Every byte of a GPU's UUID is this.
inline unsigned uuid_byte(unsigned nvml_index) { return 0xa0 + nvml_index; }

inline constexpr const char* gpu_name = "Fake H100";

}  // namespace fake
