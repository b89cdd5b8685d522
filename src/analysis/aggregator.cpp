#include "analysis/aggregator.hpp"

#include <algorithm>

#include "analysis/faults.hpp"
#include "analysis/findings.hpp"
#include "analysis/rank_findings.hpp"
#include "model/cuda_errors.hpp"

namespace warpsight::analysis {
namespace {

// Suspects past this many, in one process, say nothing more.
constexpr std::size_t max_suspects = 10'000;

std::int64_t latest_time(const model::Batch& batch, std::int64_t latest) {
  model::Batch::for_each_table(batch, [&](const auto& events) {
    for (const auto& event : events) {
      if constexpr (requires {
                      { event.time } -> std::same_as<const std::int64_t&>;
                    }) {
        latest = std::max(latest, event.time);
      } else if constexpr (requires { event.duration; }) {
        latest = std::max(latest, event.start + event.duration);
      }
    }
  });
  return latest;
}

WasteSweep::KernelTraits traits_of(const model::Kernel& kernel,
                                   const std::optional<KnownLaunch>& known,
                                   std::uint32_t multiprocessors) {
  // More blocks would not make a shorter kernel faster.
  constexpr std::int64_t shortest_worth_spreading = 20'000;
  WasteSweep::KernelTraits traits{kernel.graph_node == 0 && !(known && known->launch.graph)};
  if (known && known->call_duration >= 0)
    traits.launched_at = known->call_start + known->call_duration;
  const double blocks = static_cast<double>(kernel.grid_x) * kernel.grid_y * kernel.grid_z;
  if (blocks > 0 && 2 * blocks <= multiprocessors && kernel.duration >= shortest_worth_spreading)
    traits.unreached = static_cast<float>(1 - blocks / multiprocessors);
  return traits;
}

}  // namespace

Aggregator::Aggregator(model::Dictionary& dictionary, Depth depth, Observer observer)
    : dictionary_(&dictionary),
      with_findings_(depth == Depth::with_findings),
      observer_(std::move(observer)),
      kernels_(dictionary),
      ranges_(dictionary),
      coverage_(dictionary) {}

void Aggregator::begin_process(model::ProcessId id, const model::Process& process) {
  Clock& clock = clocks_[clock_key(process)];
  clock.first = std::min(clock.first, process.origin);
  clocks_of_[id] = &clock;
  processes_.emplace(id, ProcessState{id,
                                      process,
                                      &clock,
                                      LaunchTable(*dictionary_),
                                      BlockingCalls(*dictionary_),
                                      {},
                                      process.origin});
  coverage_.begin_process(process);
}

Aggregator::DeviceUse& Aggregator::known_device(ProcessState& state,
                                                const model::DeviceInfo& info) {
  DeviceUse& use = state.devices[info.device];
  if (use.tally != nullptr) return use;
  DeviceTally*& tally = info.uuid == model::NameId::none
                            ? use.tally
                            : devices_by_uuid_[{state.process.host, info.uuid}];
  if (tally == nullptr) {
    tally = &devices_.emplace_back(state.process.host, devices_.size());
    state.clock->devices.push_back(tally);
  }
  use.tally = tally;
  return use;
}

Aggregator::DeviceUse& Aggregator::used_device(ProcessState& state, std::uint32_t device) {
  auto& [latest, latest_use] = state.latest_used;
  if (latest_use != nullptr && latest == device) return *latest_use;
  DeviceUse& use = known_device(state, {.device = device});
  state.latest_used = {device, &use};
  use.tally->used_by(state.process);
  return use;
}

void Aggregator::add(ProcessState& state, const model::Kernel& kernel) {
  DeviceTally& device = *used_device(state, kernel.device).tally;
  device.add(kernel);
  kernels_.add(kernel);
  coverage_.add(model::KernelTotal::of(kernel));
  const auto known = state.launches.resolve(kernel);
  if (known) ranges_.add(kernel, known->launch.range, known->launch.inherited);
  if (with_findings_) add_activity(state, device, kernel, known);
  if (observer_) observer_({state.id, state.process, device, kernel, known});
}

void Aggregator::add(ProcessState& state, const model::MemoryChange& change) {
  const std::size_t kind = model::index_of(change.kind);
  if (change.device == model::no_id || kind >= model::memory_kind_count) return;
  DeviceUse& use = used_device(state, change.device);
  use.tally->add(change);
  use.live_bytes[kind] += static_cast<std::uint64_t>(change.bytes);
  if (change.kind != model::MemoryKind::device) return;
  std::uint64_t& held = use.live_by_range[change.range];
  held += static_cast<std::uint64_t>(change.bytes);
  if (held == 0) use.live_by_range.erase(change.range);
}

std::vector<LiveMemory> Aggregator::live_memory(const DeviceUse& use) const {
  std::vector<std::pair<std::uint64_t, model::PathId>> sizes;
  for (const auto& [range, bytes] : use.live_by_range) {
    if (static_cast<std::int64_t>(bytes) > 0) sizes.emplace_back(bytes, range);
  }
  std::sort(sizes.rbegin(), sizes.rend());
  std::vector<LiveMemory> live;
  live.reserve(sizes.size());
  for (const auto& [bytes, range] : sizes)
    live.push_back({range_names(*dictionary_, range), bytes});
  return live;
}

void Aggregator::add(ProcessState& state, const model::Failure& failure) {
  DeviceTally* tally =
      failure.device == model::no_id ? nullptr : used_device(state, failure.device).tally;
  const std::uint64_t count = std::max<std::uint64_t>(failure.carried, 1);
  if (tally != nullptr) tally->count_errors(count);
  if (failure.fatal) state.fault = dictionary_->text(failure.name);
  const auto [position, added] =
      error_positions_.try_emplace({failure.api, failure.code, tally}, errors_.size());
  if (added) {
    errors_.emplace_back(ErrorRow{std::string(dictionary_->text(failure.api)), failure.code,
                                  std::string(dictionary_->text(failure.name))},
                         tally);
  }
  ErrorRow& row = errors_[position->second].first;
  row.count += count;
  row.fatal = failure.fatal;
  if (failure.file != model::NameId::none) row.files.emplace(dictionary_->text(failure.file));
  if (failure.code != model::out_of_memory_error || failure.bytes < 0) return;
  row.requested_bytes = failure.bytes;
  row.live_memory.reset();
  if (tally != nullptr && failure.carried == 0 && !state.process.started_late) {
    row.live_memory = live_memory(state.devices.at(failure.device));
  }
}

// In time order, so that a failed allocation sees what was live at its moment.
void Aggregator::add_memory_and_failures(ProcessState& state, const model::Batch& batch) {
  auto change = batch.memory.begin();
  for (const model::Failure& failure : batch.failures) {
    for (; change != batch.memory.end() && change->time <= failure.time; ++change)
      add(state, *change);
    add(state, failure);
  }
  for (; change != batch.memory.end(); ++change) add(state, *change);
}

void Aggregator::add_totals(ProcessState& state, const model::Batch& batch) {
  const auto add_to_device = [&](const auto& total) {
    used_device(state, total.device).tally->add(total);
  };
  for (const auto& copy : batch.copies) add_to_device(model::TransferTotal::of(copy));
  for (const auto& memset : batch.memsets) add_to_device(model::TransferTotal::of(memset));
  for (const auto& total : batch.transfer_totals) add_to_device(total);
  for (const auto& total : batch.memory_totals) add_to_device(total);
  for (const auto& total : batch.kernel_totals) {
    add_to_device(total);
    kernels_.add(total);
    state.rank.add(total);
    coverage_.add(total);
  }
}

void Aggregator::add_activity(ProcessState& state, DeviceTally& device, const model::Kernel& kernel,
                              const std::optional<KnownLaunch>& known) {
  state.blocking.launched_on(device.waste, known ? known->launch.thread : model::no_id);
  const bool collective = kernels_.is_collective(kernel.name);
  state.rank.add(kernel, collective);
  if (kernel.timed()) {
    device.waste.add(kernel, traits_of(kernel, known, collective ? 0 : device.multiprocessors()));
  }
}

void Aggregator::add_waits(ProcessState& state, const model::Batch& batch) {
  for (const auto& call : batch.calls) state.blocking.add(call);
  for (const auto& copy : batch.copies) {
    state.blocking.add(copy, used_device(state, copy.device).tally->waste);
    state.rank.add(copy);
  }
  for (const auto& memset : batch.memsets)
    state.blocking.add(memset, used_device(state, memset.device).tally->waste);
}

void Aggregator::add(ProcessState& state, const model::Note& note) {
  coverage_.add(note, state.clock->first, state.process.launcher);
  state.rank.add(note);
  if (note.kind == model::NoteKind::paused || note.kind == model::NoteKind::resumed) {
    for (auto& [device, use] : state.devices) use.tally->waste.add_pause(note.time);
  }
}

void Aggregator::consume(model::ProcessId id, const model::Batch& batch) {
  ProcessState& state = processes_.at(id);
  for (const auto& info : batch.devices)
    known_device(state, info).tally->describe(info, *dictionary_);
  for (const auto& note : batch.notes) add(state, note);
  state.launches.follow(batch);
  for (const auto& launch : batch.launches) {
    if (launch.device != model::no_id) used_device(state, launch.device);
  }
  for (const auto& kernel : batch.kernels) add(state, kernel);
  add_totals(state, batch);
  if (with_findings_) add_waits(state, batch);
  add_memory_and_failures(state, batch);
  for (const auto& range : batch.ranges) ranges_.add(range);
  for (const auto& sample : batch.samples) {
    known_device(state, {.device = sample.device}).tally->add(sample);
  }
  state.last_time = latest_time(batch, state.last_time);
  state.clock->last = std::max(state.clock->last, state.last_time);
}

void Aggregator::settle(model::ProcessId id, std::int64_t time) {
  ProcessState& state = processes_.at(id);
  for (auto& [device, use] : state.devices) use.tally->settle(time);
  state.rank.settle(time);
}

void Aggregator::list_suspects(const ProcessState& state, bool ended_well) {
  std::size_t listed = 0;
  for (const KnownLaunch& known : state.launches.suspects()) {
    // After a clean end, a launch with no record at all is an empty graph, or was dropped.
    if (ended_well && !known.grid_id) continue;
    if (++listed > max_suspects) break;
    const model::Launch& launch = known.launch;
    const bool whole_graph = launch.graph && !known.grid_id;
    unfinished_.push_back({whole_graph ? "(a graph)" : full_kernel_name(*dictionary_, launch.name),
                           state.process.pid, model::known_id(launch.stream), known.grid_id,
                           launch.correlation, range_names(*dictionary_, launch.range)});
  }
}

void Aggregator::end_process(model::ProcessId id, const model::ProcessEnd& end) {
  const auto ended = processes_.extract(id);
  const ProcessState& state = ended.mapped();
  const std::int64_t end_time = std::max(state.last_time, end.time.value_or(0));
  state.clock->last = std::max(state.clock->last, end_time);
  // What it never freed goes with it, and must not count towards a later process's peak.
  for (const auto& [device, use] : state.devices) {
    for (std::size_t kind = 0; kind < model::memory_kind_count; ++kind) {
      const auto live = static_cast<std::int64_t>(use.live_bytes[kind]);
      if (live <= 0 || end.state == model::ProcessEnd::State::running) continue;
      use.tally->add(model::MemoryChange{.time = std::min(end_time, model::end_of_time - 2) + 1,
                                         .bytes = -live,
                                         .kind = static_cast<model::MemoryKind>(kind)});
    }
    if (!use.tally->has_uuid()) use.tally->finish();
  }
  if (state.process.tells_captured_launches) {
    unrecorded_ += state.launches.unrecorded();
    list_suspects(state, end.state == model::ProcessEnd::State::finished && state.fault.empty());
  }
  ranks_.add(state.process, state.rank, end.state, state.fault);
  coverage_.end_process(state.process, end);
}

void Aggregator::end_host(const std::string& host) {
  if (const auto clock = clocks_.find({host, 0}); clock != clocks_.end()) {
    for (DeviceTally* tally : clock->second.devices) tally->finish();
  }
}

void Aggregator::add_findings(Report& report) const {
  ranks_.fill(report);
  explain_faults(report);
  explain_lost_ranks(report);
  // With --sync, the GPU idles because it was asked to.
  const bool all_kernels = !coverage_.lacks_kernels() && !report.run.launches_block;
  std::vector<Finding> found;
  if (auto straggler = all_kernels ? find_straggler(report) : std::nullopt)
    found.push_back(std::move(*straggler));
  for (const auto& [key, clock] : clocks_) {
    for (const DeviceTally* tally : clock.devices) {
      if (!tally->used()) continue;
      const auto own = find_waste(*tally, *dictionary_, clock.first, all_kernels);
      found.insert(found.end(), own.begin(), own.end());
    }
  }
  for (Finding& finding : worst_first(std::move(found)))
    report.findings.push_back(std::move(finding));
}

Report Aggregator::report() const {
  Report report;
  for (const DeviceTally& tally : devices_) {
    if (tally.used()) report.devices.push_back(tally.row());
  }
  std::stable_sort(
      report.devices.begin(), report.devices.end(), [](const DeviceRow& a, const DeviceRow& b) {
        return std::tie(a.host, a.metrics.device_id) < std::tie(b.host, b.metrics.device_id);
      });
  report.kernels = kernels_.rows();
  report.ranges = ranges_.rows();
  for (const auto& [row, tally] : errors_) {
    report.errors.push_back(row);
    if (tally != nullptr) report.errors.back().device_id = tally->shown_id();
  }
  report.unfinished = unfinished_;
  coverage_.fill(report, unrecorded_);
  if (with_findings_) add_findings(report);
  for (const auto& [key, clock] : clocks_)
    report.run.duration = std::max(report.run.duration, clock.last - clock.first);
  return report;
}

Report analyse(const model::Source& source) {
  model::Dictionary dictionary;
  Aggregator aggregator(dictionary, Aggregator::Depth::with_findings);
  model::ReadContext context{dictionary};
  source.read(context, aggregator);
  return aggregator.report();
}

}  // namespace warpsight::analysis
