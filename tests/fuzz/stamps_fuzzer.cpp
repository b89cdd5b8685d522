// Reads the input as a program's output, and joins its stamps to kernels made from them.
#include "scratch_file.hpp"
#include "warpsight/error.hpp"
#include "which/stamp_join.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  using namespace warpsight;
  InputFile file(scratch_file_with({data, size}));
  const std::vector<which::StampLine> stamps = which::read_stamps(file, "input");
  std::vector<which::JoinKernel> kernels;
  for (const which::StampLine& stamp : stamps) {
    const std::uint64_t tag = stamp.tag.value_or(0);
    kernels.push_back({static_cast<std::uint32_t>(tag % 2), 1, stamp.grid_id,
                       stamp.time - static_cast<std::int64_t>(tag % 100'000),
                       static_cast<std::int64_t>(tag % 7001) - 1, tag % 3 == 0});
  }
  which::join_stamps(stamps, kernels, size % 2 == 0, std::nullopt);
  return 0;
} catch (const warpsight::Error&) {
  return 0;
}
