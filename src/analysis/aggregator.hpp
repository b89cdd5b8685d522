#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "analysis/blocking_calls.hpp"
#include "analysis/coverage.hpp"
#include "analysis/device_tally.hpp"
#include "analysis/kernel_tally.hpp"
#include "analysis/launch_table.hpp"
#include "analysis/range_tally.hpp"
#include "analysis/rank_tally.hpp"
#include "model/source.hpp"

namespace warpsight::analysis {

/// A kernel, with all that the events around it say. It is valid only during the call.
struct SeenKernel {
  model::ProcessId process_id;
  const model::Process& process;
  const DeviceTally& device;
  const model::Kernel& kernel;
  const std::optional<KnownLaunch>& launch;
};

/// What shares one clock: a host or, where that is not known, the processes that began together.
using ClockKey = std::pair<std::string, std::int64_t>;
inline ClockKey clock_key(const model::Process& process) {
  return {process.host, process.host.empty() ? process.origin : 0};
}

/// Folds events into a Report as they stream by.
class Aggregator : public model::Sink {
 public:
  using Observer = std::function<void(const SeenKernel&)>;

  /// Findings and ranks cost time, and memory for as long as the source settles nothing.
  enum class Depth { figures, with_findings };

  Aggregator(model::Dictionary& dictionary, Depth depth, Observer observer = {});

  void begin_process(model::ProcessId id, const model::Process& process) override;
  void consume(model::ProcessId id, const model::Batch& batch) override;
  void settle(model::ProcessId id, std::int64_t time) override;
  void end_process(model::ProcessId id, const model::ProcessEnd& end) override;
  void end_host(const std::string& host) override;
  void gap(const std::string& sentence) override { coverage_.gap(sentence); }

  /// The figures so far.
  [[nodiscard]] Report report() const;
  /// When the earliest recording on the process's host began. Hosts' clocks are never compared.
  [[nodiscard]] std::int64_t origin_of(model::ProcessId id) const {
    const auto clock = clocks_of_.find(id);
    return clock != clocks_of_.end() ? clock->second->first : 0;
  }
  /// The GPU that a process which has not ended knows by this number.
  const DeviceTally& device_of(model::ProcessId id, std::uint32_t device) {
    return *known_device(processes_.at(id), {.device = device}).tally;
  }
  /// By their `index()`.
  [[nodiscard]] const std::deque<DeviceTally>& devices() const { return devices_; }

 private:
  struct Clock {
    std::int64_t first = model::end_of_time;
    std::int64_t last = 0;
    std::vector<DeviceTally*> devices;
  };
  struct DeviceUse {
    DeviceTally* tally = nullptr;
    std::array<std::uint64_t, model::memory_kind_count> live_bytes{};
    std::unordered_map<model::PathId, std::uint64_t> live_by_range;
  };
  struct ProcessState {
    model::ProcessId id;
    model::Process process;
    Clock* clock;
    LaunchTable launches;
    BlockingCalls blocking;
    std::map<std::uint32_t, DeviceUse> devices;
    std::int64_t last_time = 0;
    std::string fault;
    RankActivity rank;
    std::pair<std::uint32_t, DeviceUse*> latest_used;
  };
  using ErrorKey = std::tuple<model::NameId, std::uint32_t, const DeviceTally*>;

  DeviceUse& known_device(ProcessState& state, const model::DeviceInfo& info);
  DeviceUse& used_device(ProcessState& state, std::uint32_t device);
  void add(ProcessState& state, const model::Kernel& kernel);
  void add(ProcessState& state, const model::MemoryChange& change);
  void add(ProcessState& state, const model::Failure& failure);
  void add_memory_and_failures(ProcessState& state, const model::Batch& batch);
  void add_activity(ProcessState& state, DeviceTally& device, const model::Kernel& kernel,
                    const std::optional<KnownLaunch>& known);
  void add_waits(ProcessState& state, const model::Batch& batch);
  void add(ProcessState& state, const model::Note& note);
  void add_findings(Report& report) const;
  void add_totals(ProcessState& state, const model::Batch& batch);
  [[nodiscard]] std::vector<LiveMemory> live_memory(const DeviceUse& use) const;
  void list_suspects(const ProcessState& state, bool ended_well);

  model::Dictionary* dictionary_;
  bool with_findings_;
  Observer observer_;
  std::unordered_map<model::ProcessId, ProcessState> processes_;
  std::deque<DeviceTally> devices_;
  std::map<std::pair<std::string, model::NameId>, DeviceTally*> devices_by_uuid_;
  KernelTally kernels_;
  RangeTally ranges_;
  RankTally ranks_;
  Coverage coverage_;
  std::map<ErrorKey, std::size_t> error_positions_;
  std::vector<std::pair<ErrorRow, const DeviceTally*>> errors_;
  std::vector<UnfinishedRow> unfinished_;
  std::uint64_t unrecorded_ = 0;
  std::map<ClockKey, Clock> clocks_;
  std::unordered_map<model::ProcessId, const Clock*> clocks_of_;
};

Report analyse(const model::Source& source);

}  // namespace warpsight::analysis
