#include "findings/finding.hpp"

namespace warpsight::findings {
namespace {

using report::Cache;

std::string_view remedy_for(Cache cache) {
  switch (cache) {
    case Cache::bytecode:
      return "Python compiled the modules that it imported, since they have no .pyc files. Run "
             "python -m compileall on them when you build the environment, or set "
             "PYTHONPYCACHEPREFIX to a folder that lasts.";
    case Cache::inductor:
      return "If the next start is in a new container or on another host, keep torch.compile's "
             "cache: set TORCHINDUCTOR_CACHE_DIR to a folder that lasts.";
    case Cache::triton:
      return "Keep Triton's kernels and its autotuner's choices: set TRITON_CACHE_DIR to a folder "
             "that lasts, and TRITON_CACHE_AUTOTUNING=1.";
    case Cache::xla:
      return "Keep what XLA compiles: set JAX_COMPILATION_CACHE_DIR to a folder that lasts.";
  }
  return {};
}

}  // namespace

Findings cold_cache(const report::Report& report) {
  constexpr std::uint64_t least_time = 10'000'000'000;
  const report::Steps* steps = report.run_steps();
  if (steps == nullptr || report.cache_misses.empty()) return {};
  const auto& [cache, miss] = *std::ranges::max_element(
      report.cache_misses, {}, [](const auto& row) { return row.second.time; });
  if (miss.time < std::max(least_time, steps->startup_ns / 5)) return {};
  return {{.evidence = "A cache would save about {time} of the start-up ({part}).",
           .remedy = remedy_for(cache),
           .facts = {{"time", fact::Time{miss.time}},
                     {"part", fact::Share{miss.time, steps->startup_ns}}},
           .time_at_stake = miss.time,
           .place = miss.place,
           .where = "The largest part is at {place}."}};
}

}  // namespace warpsight::findings
