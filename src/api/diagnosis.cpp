#include "api/diagnosis.hpp"

#include <fmt/format.h>

#include <set>

#include "warpsight/check.hpp"
#include "warpsight/device.hpp"

namespace warpsight::api {
namespace {

std::string what_check_says(const std::string& file, std::optional<std::uint32_t> device) try {
  if (const auto gpu =
          device ? Device(NvmlIndex(*device)).cuda_compute_capability() : std::nullopt) {
    const CheckResult result = check({file}, {{*gpu}, driver_info().cuda_version});
    if (result.verdict >= Verdict::partial) return result.files.at(0).targets.at(0).reason;
    return fmt::format(
        "The code at fault is loaded by it, or is a part of it that was built for one other GPU. "
        "Build that for {}.",
        CudaTarget{*gpu}.as_sm());
  }
  return "Run `warpsight check` on it.";
} catch (const Error& error) {
  return fmt::format("It could not be checked: {}", error.what());
}

}  // namespace

void diagnose_missing_code(analysis::Report& report) {
  std::set<std::string> explained;
  for (const analysis::ErrorRow& error : report.errors) {
    for (const std::string& file : error.files) {
      if (!explained.insert(file).second) continue;
      report.findings.push_back(
          {"missing_gpu_code", fmt::format("{} came from {}. {}", error.name, file,
                                           what_check_says(file, error.device_id))});
    }
  }
}

}  // namespace warpsight::api
