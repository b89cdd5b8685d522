#pragma once

#include "report/budget/charges.hpp"
#include "report/budget/request_log.hpp"
#include "report/steps/thread_steps.hpp"

namespace warpsight::report {

/// What the walks over all GPUs share.
struct BudgetContext : StepContext {
  Charges charges;
  mutable KernelKinds kinds{*dictionary};
  RequestLog requests;
};

}  // namespace warpsight::report
