// The highest sum of live allocations on each GPU, over all processes that used it.
#include "report/section.hpp"
#include "resolve/time_order.hpp"

namespace warpsight::report {
namespace {

struct RunningPeak {
  struct Item {
    std::int64_t start = 0;
    std::int64_t change = 0;
    friend auto operator<=>(const Item&, const Item&) = default;
  };

  void take(const Item& item) {
    // A release whose allocation was lost must not take the level below zero.
    level = std::clamp<std::int64_t>(level + item.change, 0, model::end_of_time / 2);
    peak = std::max(peak, static_cast<std::uint64_t>(level));
  }

  std::int64_t level = 0;
  std::uint64_t peak = 0;
};

class MemoryPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const resolve::MemoryChange& change : events.memory) {
      Totals& totals = gpus_[change.gpu];
      totals.pools[change.kind].level.add({change.time, change.bytes});
      if (change.bytes > 0 && !change.carried) ++totals.allocations;
    }
    for (const model::MemoryTotal& total : events.batch->memory_totals) {
      if (name_of(total.kind).empty()) continue;
      Totals& totals = gpus_[events.process->gpu(total.device)];
      std::uint64_t& peak = totals.pools[total.kind].deleted_peak;
      peak = std::max(peak, total.peak);
      totals.allocations += total.allocations;
    }
  }

  void settle(const resolve::Process& process, std::int64_t time) override {
    for (const auto& [number, device] : process.devices) {
      for (auto& [kind, pool] : gpus_[device.gpu].pools) pool.level.settle(time);
    }
  }

  // What it never freed goes with it, and must not count towards a later process's peak.
  void end_process(const resolve::Process& process) override {
    if (process.end == model::ProcessEnd::State::running) return;
    const std::int64_t after = std::min(process.last_time, model::end_of_time - 2) + 1;
    for (const auto& [key, held] : process.memory.pools())
      gpus_[process.gpu(key.first)].pools[key.second].level.add({after, -held.bytes});
  }

  void end_gpu(resolve::GpuId gpu) override {
    for (auto& [kind, pool] : gpus_[gpu].pools) pool.level.finish();
  }

  void fill(Report& report) const override {
    for (DeviceRow& row : report.devices) {
      if (!row.sight.allocations) continue;
      const Totals& totals = gpus_[row.gpu];
      row.peak_memory_growth = totals.peak(model::MemoryKind::device);
      row.allocations = totals.allocations;
      if (!row.sight.from_the_start) continue;
      row.metrics.peak_memory_usage = row.peak_memory_growth;
      row.peak_managed = totals.peak(model::MemoryKind::managed);
      row.peak_pinned = totals.peak(model::MemoryKind::pinned);
    }
  }

 private:
  struct Pool {
    resolve::TimeOrder<RunningPeak> level;
    std::uint64_t deleted_peak = 0;  // Among the events that `--keep` deleted.
  };
  struct Totals {
    [[nodiscard]] std::uint64_t peak(model::MemoryKind kind) const {
      const auto pool = pools.find(kind);
      if (pool == pools.end()) return 0;
      return std::max(pool->second.level.folded().peak, pool->second.deleted_peak);
    }

    std::map<model::MemoryKind, Pool> pools;
    std::uint64_t allocations = 0;
  };

  PerGpu<Totals> gpus_;
};

}  // namespace

std::unique_ptr<Section> memory_pass(const resolve::Resolver& resolver) {
  return std::make_unique<MemoryPass>(resolver);
}

}  // namespace warpsight::report
