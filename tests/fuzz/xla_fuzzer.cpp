// The lists of source locations that XLA gives to NVTX.
#include "record/nvtx/xla_locations.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpsight;
  const std::string_view text(data, size);
  model::Dictionary names;
  if (record::is_xla_location_list(text)) record::xla_frames("jit_f", text, text, names);
  return 0;
}
