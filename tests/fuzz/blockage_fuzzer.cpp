// What Linux tells of a blocked thread.
#include <cstdlib>

#include "cpython/tasks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const auto [wait, futex, is_mutex, sp, pc] = warpsight::cpython::parse_blockage({data, size});
  if (name_of(wait).empty() || (futex != 0 && wait != warpsight::model::Wait::event)) std::abort();
  return 0;
}
