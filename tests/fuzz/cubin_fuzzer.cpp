// The cubins that a program loads, and their line tables.
#include "binary/bytes.hpp"
#include "binary/cubin_kernels.hpp"
#include "binary/first_lines.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  const std::string_view bytes(data, size);
  if (bytes.starts_with('\x7f')) {
    warpsight::binary::kernels_of_cubin(bytes);
  } else {
    warpsight::binary::first_lines(bytes);
  }
  return 0;
} catch (const warpsight::binary::Unreadable&) {
  return 0;
}
