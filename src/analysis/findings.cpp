#include "analysis/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/kernel_tally.hpp"
#include "base/kernel_names.hpp"
#include "base/units.hpp"

namespace warpsight::analysis {
namespace {

constexpr std::uint64_t least_time_at_stake = 1'000'000;

struct Rule {
  const char* name;
  unsigned least_percent;
  unsigned least_count;
  const char* message;
};

// In the order of Waste.
constexpr std::array<Rule, waste_count> waste_rules{{
    {"pageable_copies", 10, 5,
     "{count} {culprit} calls used pageable memory, which makes them block, and kept kernels off "
     "{gpu} for {stake}. Pin the host memory (cudaMallocHost, or pin_memory=True with "
     "non_blocking=True)."},
    {"synchronous_copies", 10, 5,
     "{count} synchronous copies, such as {culprit}, kept kernels off {gpu} for {stake}. Use "
     "cudaMemcpyAsync with pinned memory, on a stream of its own."},
    {"synchronous_memsets", 10, 5,
     "{count} synchronous memsets, such as {culprit}, kept kernels off {gpu} for {stake}. Use "
     "cudaMemsetAsync."},
    {"blocking_synchronization", 10, 5,
     "{count} waits, such as {culprit}, emptied the queue of {gpu}, which then idled for {stake}. "
     "Wait less often: in PyTorch, .item(), .cpu() and printing a tensor each wait."},
    {"allocation_in_loop", 10, 5,
     "{count} allocations and releases, such as {culprit}, came after start-up and left {gpu} idle "
     "for {stake}. Reuse the buffers, or use cudaMallocAsync; in PyTorch, do not call "
     "empty_cache() in the loop."},
    {"tiny_copies", 10, 50,
     "{count} copies of at most 4 KiB kept kernels off {gpu} for {stake}. Gather them into one "
     "buffer, and copy that."},
    {"launch_bound", 25, 50,
     "{count} kernels were launched too late to keep {gpu} busy, which idled for {stake}. Capture "
     "the loop in a CUDA graph (in PyTorch, torch.compile with mode=\"reduce-overhead\"), or give "
     "each kernel "
     "more work."},
    {"gpu_gaps", 10, 1,
     "In {gaps} of 500 ms or more, {gpu} had no work for {stake}; the longest, of {longest}, began "
     "{start} into the run. Overlap what the host does then, such as loading or saving, with GPU "
     "work."},
    {"low_utilization", 40, 5,
     "In {gaps} that no CUDA call explains, {gpu} idled for {stake}. Overlap the host's "
     "work with the GPU's; if it loads data, use more loader workers or prefetching."},
    {"small_grids", 25, 1,
     "Kernels such as {culprit} ran alone with too few blocks for the {multiprocessors} "
     "multiprocessors of {gpu}, which cost up to {stake}. Launch more blocks or larger batches, or "
     "run them on several streams."},
}};

std::optional<Finding> held_clocks(const DeviceTally& gpu, const std::string& label) {
  constexpr std::array<std::pair<const char*, const char*>, 5> causes{{
      {"", ""},
      {"a clock setting", "Ask its operator about `nvidia-smi --reset-gpu-clocks`."},
      {"its power limit", "Ask its operator whether the limit can be raised."},
      {"heat", "Check its cooling."},
      {"a hardware slowdown", "Check its power supply and its cooling."},
  }};
  const HeldClocks& clocks = gpu.held_clocks();
  if (clocks.held < 3) return std::nullopt;
  const double share = clocks.lost / static_cast<double>(clocks.working);
  if (share < 0.1) return std::nullopt;
  const auto busy = static_cast<double>(gpu.row().busy_time.count());
  const auto stake = static_cast<std::uint64_t>(share * busy);
  const auto& [cause, remedy] = causes.at(model::index_of(clocks.worst));
  return Finding{"clocks_held_back",
                 fmt::format("The clocks of {} were held back by {} in {} of {} samples, to as low "
                             "as {} of {} MHz, which cost up to {}. {}",
                             label, cause, format_count(clocks.held), format_count(clocks.working),
                             clocks.lowest_mhz, clocks.max_mhz, format_time(stake), remedy),
                 stake, gpu.shown_id()};
}

}  // namespace

std::vector<Finding> find_waste(const DeviceTally& gpu, const model::Dictionary& dictionary,
                                std::int64_t origin, bool all_kernels) {
  std::vector<Finding> findings;
  const std::string label = gpu.shown_id() ? fmt::format("GPU {}", *gpu.shown_id()) : "the GPU";
  if (auto clocks = held_clocks(gpu, label)) findings.push_back(std::move(*clocks));
  if (!all_kernels) return findings;
  const auto [steady, recurring, culprits] = gpu.waste.summary();
  for (std::size_t cause = 0; cause < waste_count; ++cause) {
    const Rule& rule = waste_rules[cause];
    const auto [time, count] = steady.by_cause[cause];
    const double percent = 100 * static_cast<double>(time) / static_cast<double>(steady.span);
    if (time < least_time_at_stake || count < rule.least_count || percent < rule.least_percent)
      continue;
    // A library that sets itself up late is slow once or twice, and no habit to mend.
    if (rule.least_count > 1 && recurring[cause] * 200 < rule.least_percent * steady.span) continue;
    using fmt::arg;
    findings.push_back(
        {rule.name,
         fmt::format(fmt::runtime(rule.message), arg("gpu", label),
                     arg("count", format_count(count)), arg("gaps", count_of(count, "gap")),
                     arg("culprit", short_name(full_kernel_name(dictionary, culprits[cause]))),
                     arg("stake", fmt::format("{} ({:.0f}% of the time after start-up)",
                                              format_time(time), std::min(percent, 100.0))),
                     arg("longest", format_duration(steady.longest_gap)),
                     arg("start", format_duration(steady.longest_gap_start - origin)),
                     arg("multiprocessors", gpu.multiprocessors())),
         time, gpu.shown_id()});
  }
  return findings;
}

std::vector<Finding> worst_first(std::vector<Finding> findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return a.time_at_stake > b.time_at_stake;
  });
  std::map<std::string, std::uint64_t> gpus;
  std::vector<Finding> ranked;
  for (const Finding& finding : findings) {
    if (++gpus[finding.rule] == 1) ranked.push_back(finding);
  }
  for (Finding& finding : ranked) {
    if (const std::uint64_t others = gpus[finding.rule] - 1; others > 0)
      finding.message += fmt::format(" The same goes for {}.", count_of(others, "other GPU"));
  }
  return ranked;
}

}  // namespace warpsight::analysis
