#pragma once

#include "findings/assessment.hpp"

namespace warpsight::api {

/// For each error that says that no code fits the GPU or the driver, checks the file at fault and
/// adds a finding. It needs that file and that GPU, so it works only where the program ran.
/// Returns false if it gave up on NVML, and left a thread behind in it.
[[nodiscard]] bool diagnose_missing_code(findings::Assessment& report);

}  // namespace warpsight::api
