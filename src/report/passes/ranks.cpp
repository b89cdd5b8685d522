// What each rank of a job did. Only lengths of time are compared, never two hosts' clocks.
#include <set>

#include "report/section.hpp"
#include "resolve/time_order.hpp"

namespace warpsight::report {
namespace {

/// The time in compute kernels, in collective ones, and in either.
struct Overlap {
  struct Item : resolve::IntervalUnion::Item {
    bool collective = false;
  };

  void take(const Item& kernel) {
    (kernel.collective ? collective : compute).take(kernel);
    any.take(kernel);
  }

  resolve::IntervalUnion compute, collective, any;
};

/// Of one process.
class RankActivity {
 public:
  void add(const resolve::Kernel& kernel) {
    kernels_.add(model::KernelTotal::of(*kernel.record));
    if (std::exchange(last_stream_, kernel->stream) != kernel->stream)
      kernel_streams_.insert(kernel->stream);
    if (!kernel->timed()) return;
    const bool collective = kernel.function->collective;
    by_gpu_[kernel.gpu].add({{kernel->start, kernel->end()}, collective});
    first_ = std::min(first_, kernel->start);
    last_ = std::max(last_, kernel->end());
    if (collective) first_wait_ = std::min(first_wait_, std::pair(kernel->start, kernel->duration));
  }

  void add(const model::KernelTotal& total) { kernels_.add(total); }

  void add(const model::Copy& copy) {
    if (!copy.timed() || copy.pageable || kernel_streams_.contains(copy.stream)) return;
    if (copy.direction == model::Direction::from_device) sent_by_stream_[copy.stream] = copy;
    if (copy.direction != model::Direction::to_device) return;
    const auto sent = sent_by_stream_.extract(copy.stream);
    if (!sent || sent.mapped().bytes != copy.bytes || sent.mapped().end() > copy.start) return;
    const std::int64_t start = sent.mapped().end();
    exchanges_.add({start, copy.start});
    first_wait_ = std::min(first_wait_, std::pair(start, copy.start - start));
  }

  void settle(std::int64_t time) {
    for (auto& [gpu, kernels] : by_gpu_) kernels.settle(time);
    constexpr std::int64_t longest_exchange = 600'000'000'000;
    exchanges_.settle(std::max<std::int64_t>(std::min(time, last_), 0) - longest_exchange);
  }

  void add_to(RankTimes& times) const {
    times.kernels += kernels_.count;
    times.kernel_time += kernels_.time;
    std::uint64_t waited = exchanges_.folded().length;
    times.host_exchange += waited;
    for (const auto& [gpu, kernels] : by_gpu_) {
      const auto [compute, collective, any] = kernels.folded();
      times.compute += compute.length;
      times.nccl += collective.length;
      times.overlap += compute.length + collective.length - any.length;
      waited += collective.length;
    }
    times.waited += waited - std::min<std::uint64_t>(waited, first_wait_.second);
    if (last_ > first_)
      times.span += std::max<std::int64_t>(last_ - first_ - first_wait_.second, 1);
  }

 private:
  model::KernelTotal kernels_;
  std::map<resolve::GpuId, resolve::TimeOrder<Overlap>> by_gpu_;
  std::int64_t first_ = model::end_of_time;
  std::int64_t last_ = 0;
  /// Gloo copies a tensor to the host and back, on a stream that runs no kernels.
  resolve::BusyTime exchanges_;
  std::map<model::StreamId, model::Copy> sent_by_stream_;
  std::set<model::StreamId> kernel_streams_;
  model::StreamId last_stream_ = model::StreamId::none;
  /// The first wait shows only who started last.
  std::pair<std::int64_t, std::int64_t> first_wait_{model::end_of_time, 0};
};

class RanksPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    RankActivity& activity = running_[events.process->id];
    for (const resolve::Kernel& kernel : events.kernels) activity.add(kernel);
    for (const auto& total : events.kernel_totals) activity.add(total);
    if (!events.process->rank) return;
    for (const model::Copy& copy : events.batch->copies) activity.add(copy);
  }

  void settle(const resolve::Process& process, std::int64_t time) override {
    running_[process.id].settle(time);
  }

  void end_process(const resolve::Process& process) override {
    const auto ended = running_.extract(process.id);
    if (!ended || process.launcher) return;
    if (process.rank) return ended.mapped().add_to(by_rank_[*process.rank]);
    RankRow row;
    ended.mapped().add_to(row);
    row.add(process);
    if (row.nccl > 0) unranked_.push_back(row);
  }

  void fill(Report& report) const override {
    for (const auto& [number, rank] : resolver_->job().ranks) {
      const auto times = by_rank_.find(number);
      report.ranks.push_back({rank, times != by_rank_.end() ? times->second : RankTimes{}});
    }
    report.ranks.insert(report.ranks.end(), unranked_.begin(), unranked_.end());
  }

 private:
  std::map<model::ProcessId, RankActivity> running_;
  std::map<std::int64_t, RankTimes> by_rank_;
  std::vector<RankRow> unranked_;
};

}  // namespace

std::unique_ptr<Section> ranks_pass(const resolve::Resolver& resolver) {
  return std::make_unique<RanksPass>(resolver);
}

}  // namespace warpsight::report
