// Reads the input as a list of frames that await names, and as a binary's notes.
#include "capture/build_mark.hpp"
#include "capture/native_frames.hpp"
#include "scratch_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpsight::capture;
  std::uint64_t offset = 0;
  read_frames(scratch_file_with({data, size}), offset);
  if (offset > size || build_id_in({data, size}).size() > size) std::abort();
  return 0;
}
