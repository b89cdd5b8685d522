#include "scratch_file.hpp"
#include "warpsight/check.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  warpsight::check({scratch_file_with({data, size})}, {{{9, 0}}, {{12, 8}}});
  return 0;
}
