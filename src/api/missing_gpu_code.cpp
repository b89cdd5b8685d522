#include "api/missing_gpu_code.hpp"

#include <set>

#include "warpsight/check.hpp"
#include "warpsight/device.hpp"

namespace warpsight::api {
namespace {

void add_what_check_says(const std::string& file, std::optional<std::uint32_t> device,
                         findings::Finding& finding) try {
  finding.remedy = "Run `warpsight check` on it.";
  const auto gpu = device ? Device(NvmlIndex(*device)).cuda_compute_capability() : std::nullopt;
  if (!gpu) return;
  const CheckResult result = check({file}, {{*gpu}, driver_info().cuda_version});
  if (result.verdict >= Verdict::partial) {
    finding.remedy = "{reason}";
    finding.facts.emplace_back("reason", result.files.at(0).targets.at(0).reason);
  } else {
    finding.remedy =
        "The code at fault is loaded by it, or is a part of it that was built for one other GPU. "
        "Build that for {target}.";
    finding.facts.emplace_back("target", CudaTarget{*gpu}.as_sm());
  }
} catch (const Error& error) {
  finding.remedy = "It could not be checked: {problem}";
  finding.facts.emplace_back("problem", error.what());
}

}  // namespace

void diagnose_missing_code(findings::Assessment& report) {
  std::set<std::string> explained;
  findings::Findings found;
  for (const report::ErrorRow& error : report.errors) {
    for (const std::string& file : error.files) {
      if (!explained.insert(file).second) continue;
      found.push_back({.evidence = "{error} came from {file}.",
                       .facts = {{"error", error.name}, {"file", file}},
                       .rule = "missing_gpu_code"});
      add_what_check_says(file, error.device_id, found.back());
    }
  }
  report.findings.insert(report.findings.begin(), found.begin(), found.end());
}

}  // namespace warpsight::api
