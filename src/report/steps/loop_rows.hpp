// The loops of all threads as rows of the report, and those that `--step FILE:LINE` means.
#pragma once

#include "report/report.hpp"
#include "report/steps/step_finder.hpp"
#include "resolve/resolver.hpp"

namespace warpsight::report {

class LoopRows {
 public:
  /// Each GPU has seen a part of a thread's calls, and the one that saw the most stands for it.
  void add(const StepFinder& finder);
  void fill(const resolve::Resolver& resolver, Report& report) const;

 private:
  std::map<StepFinder::ThreadKey, const std::vector<FoundLoop>*> by_thread_;
};

}  // namespace warpsight::report
