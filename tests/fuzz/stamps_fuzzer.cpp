// Reads the input as a program's output, and joins its stamps to kernels made from them.
#include "analysis/stamp_join.hpp"
#include "scratch_file.hpp"
#include "warpsight/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  using namespace warpsight;
  InputFile file(scratch_file_with({data, size}));
  const std::vector<input::StampLine> stamps = input::read_stamps(file, "input");
  std::vector<analysis::JoinKernel> kernels;
  for (const input::StampLine& stamp : stamps) {
    const std::uint64_t tag = stamp.tag.value_or(0);
    kernels.push_back({static_cast<std::uint32_t>(tag % 2), 1, stamp.grid_id,
                       stamp.time - static_cast<std::int64_t>(tag % 100'000),
                       static_cast<std::int64_t>(tag % 7001) - 1, tag % 3 == 0});
  }
  analysis::join_stamps(stamps, kernels, size % 2 == 0, std::nullopt);
  return 0;
} catch (const warpsight::Error&) {
  return 0;
}
