#pragma once

#include <map>

#include "report/kernel_sums.hpp"
#include "report/section.hpp"
#include "report/steps/step_window.hpp"

namespace warpsight::report {

/// What findings need costs time, and memory for as long as the source settles nothing.
enum class Depth { stacks, figures, everything };

/// The passes of one report. It covers the processes whose events it is given.
class Tally : public resolve::Pass {
 public:
  Tally(const resolve::Resolver& resolver, Depth depth);

  /// Call these before reading. The pass sees what the report does, and must outlive the reading.
  void also_feed(resolve::Pass& pass) { others_.push_back(&pass); }
  void narrow_to(StepWindow window) { window_ = std::move(window); }

  void take(const resolve::Events& events) override;
  void settle(const resolve::Process& process, std::int64_t time) override;
  void end_process(const resolve::Process& process) override;
  void end_gpu(resolve::GpuId gpu) override;

  /// Its own figures so far, without the run and the coverage.
  [[nodiscard]] Report figures() const;
  [[nodiscard]] Report report() const;

 private:
  const resolve::Resolver* resolver_;
  /// Null at a depth that has no figures.
  std::unique_ptr<KernelSums> sums_;
  std::vector<std::unique_ptr<Section>> sections_;
  std::map<resolve::GpuId, Sight> used_;
  std::vector<resolve::Pass*> others_;
  std::optional<StepWindow> window_;
};

/// A resolver with a report's passes on it.
struct Analysis {
  Analysis(model::Dictionary& dictionary, Depth depth)
      : resolver(dictionary), tally(resolver, depth) {
    resolver.add(tally);
  }

  /// Reads the source twice where only some steps are wanted.
  Report read(const model::Source& source, const OwnCode& own, const resolve::StepChoice& steps);

  resolve::Resolver resolver;
  Tally tally;
};

Report analyse(const model::Source& source, Depth depth, const OwnCode& own = {},
               const resolve::StepChoice& steps = {});

/// Only its steps and budget are narrowed to the choice.
Report find_steps(const model::Source& source, const resolve::StepChoice& steps);

}  // namespace warpsight::report
