#include "api/missing_gpu_code.hpp"

#include <future>
#include <set>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "warpsight/check.hpp"
#include "warpsight/device.hpp"

namespace warpsight::api {
namespace {

// Asks NVML on a thread that can be left behind.
class PatientNvml {
 public:
  /// What to check a file against, if the GPU says what it is. Throws Error.
  std::optional<std::pair<ComputeCapability, CheckOptions>> target(std::uint32_t device) {
    using Target = std::optional<std::pair<ComputeCapability, CheckOptions>>;
    const auto question = std::make_shared<std::packaged_task<Target()>>([device]() -> Target {
      const auto gpu = Device(NvmlIndex(device)).cuda_compute_capability();
      if (!gpu) return std::nullopt;
      return {{*gpu, CheckOptions{{*gpu}, driver_info().cuda_version}}};
    });
    std::future<Target> answer = question->get_future();
    if (!stuck_) {
      start_quiet_thread("nvml", [question] { (*question)(); }).detach();
      stuck_ = answer.wait_for(std::chrono::seconds(2)) != std::future_status::ready;
    }
    if (stuck_) fail(ErrorKind::driver, "NVML did not answer. Run `warpsight check` on it.");
    return answer.get();
  }
  [[nodiscard]] bool stuck() const { return stuck_; }

 private:
  bool stuck_ = false;
};

void add_what_check_says(const std::string& file, std::optional<std::uint32_t> device,
                         PatientNvml& nvml, findings::Finding& finding) try {
  finding.remedy = "Run `warpsight check` on it.";
  const auto target = device ? nvml.target(*device) : std::nullopt;
  if (!target) return;
  const auto& [gpu, options] = *target;
  const CheckResult result = check({file}, options);
  if (result.verdict >= Verdict::partial) {
    finding.remedy = "{reason}";
    finding.facts.emplace_back("reason", result.files.at(0).targets.at(0).reason);
  } else {
    finding.remedy =
        "The code at fault is loaded by it, or is a part of it that was built for one other GPU. "
        "Build that for {target}.";
    finding.facts.emplace_back("target", CudaTarget{gpu}.as_sm());
  }
} catch (const Error& error) {
  finding.remedy = "It could not be checked: {problem}";
  finding.facts.emplace_back("problem", error.what());
}

}  // namespace

bool diagnose_missing_code(findings::Assessment& report) {
  PatientNvml nvml;
  std::set<std::string> explained;
  findings::Findings found;
  for (const report::ErrorRow& error : report.errors) {
    for (const std::string& file : error.files) {
      if (!explained.insert(file).second) continue;
      found.push_back({.evidence = "{error} came from {file}.",
                       .facts = {{"error", error.name}, {"file", file}},
                       .place = error.place,
                       .rule = "missing_gpu_code"});
      add_what_check_says(file, error.device_id, nvml, found.back());
    }
  }
  report.findings.insert(report.findings.begin(), found.begin(), found.end());
  return !nvml.stuck();
}

}  // namespace warpsight::api
