// Sees from the times alone whether launches wait for their kernels.
#include "report/section.hpp"

namespace warpsight::report {
namespace {

class BlockingLaunchesPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const resolve::Kernel& kernel : events.kernels) {
      const auto& call = kernel.cause;
      if (!call || call->by_graph || call->call_duration < 0 || is_short(*kernel.record)) continue;
      Counts& counts = counts_[kernel.gpu];
      ++counts.kernels;
      if (ran_within(*kernel.record, *call)) ++counts.within_their_calls;
    }
  }

  void fill(Report& report) const override {
    constexpr std::uint64_t least_kernels = 10;
    const resolve::Run run = resolver_->run();
    for (DeviceRow& row : report.devices) {
      const Counts& counts = counts_[row.gpu];
      // The two clocks can differ by enough to move a few kernels out of their calls.
      row.launches_block =
          (run.launches_block && !run.syncs) ||
          (counts.kernels >= least_kernels && counts.within_their_calls * 10 >= counts.kernels * 9);
    }
  }

 private:
  static bool ran_within(const model::Kernel& kernel, const resolve::Cause& call) {
    const std::int64_t returned = call.call_start + call.call_duration;
    if (kernel.measure == model::Measure::traced)
      return call.call_start <= kernel.start && returned >= kernel.end();
    // A replayed start is too rough for that. A full queue also holds each call for as long as a
    // kernel runs, but then hundreds of kernels are ahead of it.
    constexpr std::int64_t longest_queue = 32;
    return call.call_duration >= kernel.duration - kernel.duration / 10 &&
           (kernel.start - returned) / longest_queue < kernel.duration;
  }

  /// Then it can end before an ordinary launch returns.
  static bool is_short(const model::Kernel& kernel) {
    return kernel.duration < (kernel.measure == model::Measure::traced ? 20'000 : 50'000);
  }

  struct Counts {
    std::uint64_t kernels = 0;
    std::uint64_t within_their_calls = 0;
  };

  PerGpu<Counts> counts_;
};

}  // namespace

std::unique_ptr<Section> blocking_launches_pass(const resolve::Resolver& resolver) {
  return std::make_unique<BlockingLaunchesPass>(resolver);
}

}  // namespace warpsight::report
