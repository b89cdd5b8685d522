#include "analysis/faults.hpp"

#include <fmt/format.h>

#include "base/kernel_names.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace warpsight::analysis {
namespace {

std::string fault_message(const ErrorRow& error, const Report& report) {
  const std::string start =
      fmt::format("The GPU faulted with {}, first reported by {}.", error.name, error.api);
  if (report.unfinished.size() == 1) {
    return fmt::format("{} The one launch that had not finished is {}.", start,
                       short_name(report.unfinished.front().name));
  }
  if (report.unfinished.empty()) return start + " No recorded launch was still unfinished.";
  return fmt::format(
      "{} The suspects are the {} since the last good synchronise.{}", start,
      count_of(report.unfinished.size(), "launch", "launches"),
      report.run.launches_block ? "" : " `warpsight run --sync` narrows them to one.");
}

std::string memory_message(const ErrorRow& error) {
  constexpr std::size_t most_named = 5;
  std::string message = fmt::format("Out of memory: {} asked for {}", error.api,
                                    format_bytes(*error.requested_bytes));
  if (!error.live_memory) return message + ".";
  std::uint64_t total = 0;
  std::vector<std::string> parts;
  for (const auto& [ranges, bytes] : *error.live_memory) {
    total += bytes;
    if (parts.size() == most_named) continue;
    parts.push_back(fmt::format("{} from {}", format_bytes(bytes),
                                ranges.empty() ? "outside any range" : join(ranges, " > ")));
  }
  message += fmt::format(" while its process held {} on the GPU", format_bytes(total));
  return parts.empty() ? message + "." : fmt::format("{}: {}.", message, join(parts, "; "));
}

}  // namespace

void explain_faults(Report& report) {
  for (const ErrorRow& error : report.errors) {
    if (error.fatal) report.findings.push_back({"gpu_fault", fault_message(error, report)});
    if (error.requested_bytes) report.findings.push_back({"out_of_memory", memory_message(error)});
  }
}

}  // namespace warpsight::analysis
