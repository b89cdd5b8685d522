#pragma once

#include <map>

#include "report/section.hpp"

namespace warpsight::report {

/// What findings need costs time, and memory for as long as the source settles nothing.
enum class Depth { figures, everything };

/// The passes of one report. It covers the processes whose events it is given.
class Tally : public resolve::Pass {
 public:
  Tally(const resolve::Resolver& resolver, Depth depth);

  void take(const resolve::Events& events) override;
  void settle(const resolve::Process& process, std::int64_t time) override;
  void end_process(const resolve::Process& process) override;
  void end_gpu(resolve::GpuId gpu) override;

  /// Its own figures so far, without the run and the coverage.
  [[nodiscard]] Report figures() const;
  [[nodiscard]] Report report() const;

 private:
  const resolve::Resolver* resolver_;
  std::vector<std::unique_ptr<Section>> sections_;
  std::map<resolve::GpuId, Sight> used_;
};

/// A resolver with a report's passes on it.
struct Analysis {
  Analysis(model::Dictionary& dictionary, Depth depth)
      : resolver(dictionary), tally(resolver, depth) {
    resolver.add(tally);
  }

  resolve::Resolver resolver;
  Tally tally;
};

Report analyse(const model::Source& source, Depth depth, const OwnCode& own = {});

}  // namespace warpsight::report
