// Feeds each GPU's WasteSweep with its work, and with the calls that held it up.
#include <unordered_map>

#include "report/held_up_gpus.hpp"
#include "report/section.hpp"
#include "report/waste_sweep.hpp"

namespace warpsight::report {
namespace {

WasteSweep::KernelTraits traits_of(const resolve::Kernel& kernel, std::uint32_t multiprocessors) {
  // More blocks would not make a shorter kernel faster.
  constexpr std::int64_t shortest_worth_spreading = 20'000;
  const auto& cause = kernel.cause;
  WasteSweep::KernelTraits traits{kernel->graph_node == model::NodeId::none &&
                                  !(cause && cause->by_graph)};
  if (cause && cause->call_duration >= 0)
    traits.launched_at = cause->call_start + cause->call_duration;
  const double blocks = static_cast<double>(kernel->grid_x) * kernel->grid_y * kernel->grid_z;
  if (blocks > 0 && 2 * blocks <= multiprocessors && kernel->duration >= shortest_worth_spreading &&
      !kernel.function->collective) {
    traits.unreached = static_cast<float>(1 - blocks / multiprocessors);
  }
  if (cause) traits.site = cause->site;
  return traits;
}

// The first release's captures promise nothing of calls and copies. Those are logged when they end,
// so they can come this much after their kernels.
constexpr std::int64_t late_arrival = 400'000'000;

class IdleTimePass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const model::Note& note : events.batch->notes) {
      if (note.kind != model::NoteKind::paused && note.kind != model::NoteKind::resumed) continue;
      for (const auto& [number, device] : events.process->devices)
        sweeps_[device.gpu].add_pause(note.time);
    }
    Host& host = hosts_[events.process->id];
    host.clock = events.process->clock;
    for (const resolve::Kernel& kernel : events.kernels) {
      if (!kernel->timed()) continue;
      host.gpus.add_kernel(kernel.cause ? kernel.cause->thread : model::ThreadId::none, kernel.gpu,
                           kernel->start);
      sweeps_[kernel.gpu].add(
          *kernel.record, traits_of(kernel, resolver_->roster().gpu(kernel.gpu).multiprocessors));
    }
    for (const model::Call& call : events.batch->calls) {
      if (can_block(call)) host.calls.push_back(call);
    }
    for (const auto& copy : events.copies) {
      host.gpu_of_copies = std::min(host.gpu_of_copies, copy.gpu);
      add(copy);
    }
    for (const auto& memset : events.memsets) add(memset);
  }

  void settle(const resolve::Process& process, std::int64_t time) override {
    const std::int64_t until = std::clamp<std::int64_t>(time, 0, process.last_time) - late_arrival;
    // Its GPUs may be held up by any process that shares them.
    for (auto& [id, host] : hosts_) {
      if (host.clock == process.clock) place_calls(host, until, sweeps_);
    }
    for (const auto& [number, device] : process.devices) sweeps_[device.gpu].settle(until);
  }

  void end_process(const resolve::Process& process) override {
    if (const auto host = hosts_.extract(process.id))
      place_calls(host.mapped(), model::end_of_time, sweeps_);
  }

  void end_gpu(resolve::GpuId gpu) override { sweeps_[gpu].finish(); }

  void fill(Report& report) const override {
    // The latest calls of a process that still runs have not been placed yet.
    PerGpu<WasteSweep> so_far;
    if (!hosts_.empty()) so_far = sweeps_;
    for (auto [id, host] : hosts_) place_calls(host, model::end_of_time, so_far);
    const PerGpu<WasteSweep>& sweeps = hosts_.empty() ? sweeps_ : so_far;
    const resolve::Roster& roster = resolver_->roster();
    for (DeviceRow& row : report.devices)
      row.waste = sweeps[row.gpu].summary(*resolver_, roster.origin(roster.gpu(row.gpu).clock));
  }

 private:
  /// The CPU's side of one process.
  struct Host {
    resolve::ClockId clock{};
    HeldUpGpus gpus;
    resolve::GpuId gpu_of_copies = resolve::GpuId::none;  // For a process that runs no kernels.
    std::vector<model::Call> calls;                       // Those that wait to learn their GPU.
  };

  [[nodiscard]] bool is_asynchronous(model::NameId api) const {
    return dictionary_->text(api).find("Async") != std::string_view::npos;
  }

  static bool waits(const model::Call& call) {
    using enum model::CallRole;
    return call.role == sync_context || call.role == sync_stream || call.role == sync_event;
  }

  [[nodiscard]] bool can_block(const model::Call& call) const {
    using enum model::CallRole;
    if (call.captured) return false;
    return waits(call) ||
           ((call.role == allocate || call.role == release) && !is_asynchronous(call.api));
  }

  static void place_calls(Host& host, std::int64_t until, PerGpu<WasteSweep>& sweeps) {
    std::erase_if(host.calls, [&](const model::Call& call) {
      if (call.start >= until) return false;
      const std::int64_t end = call.start + std::min(call.duration, late_arrival);
      const resolve::GpuId gpu = host.gpus.at(call.thread, end).value_or(host.gpu_of_copies);
      if (gpu == resolve::GpuId::none) return true;
      sweeps[gpu].add_call(
          {call.thread, call.site, call.api, call.start, call.duration},
          waits(call) ? Waste::blocking_synchronization : Waste::allocation_in_loop);
      return true;
    });
    host.gpus.forget_before(until);
  }

  void add(const resolve::Work<model::Copy>& copy) {
    WasteSweep& sweep = sweeps_[copy.gpu];
    sweep.add_transfer(*copy.record,
                       copy->bytes <= tiny_copy_bytes && copy->graph_node == model::NodeId::none,
                       copy.cause ? copy.cause->site : model::SiteId::none);
    const bool with_host = copy->direction == model::Direction::to_device ||
                           copy->direction == model::Direction::from_device;
    if (!copy.cause || copy.cause->by_graph || !with_host) return;
    if (!is_asynchronous(copy.cause->api))
      return sweep.add_call(*copy.cause, Waste::synchronous_copies);
    if (copy->pageable) sweep.add_call(*copy.cause, Waste::pageable_copies);
  }

  void add(const resolve::Work<model::Memset>& memset) {
    sweeps_[memset.gpu].add_transfer(*memset.record, false,
                                     memset.cause ? memset.cause->site : model::SiteId::none);
    if (memset.cause && !memset.cause->by_graph && !is_asynchronous(memset.cause->api))
      sweeps_[memset.gpu].add_call(*memset.cause, Waste::synchronous_memsets);
  }

  PerGpu<WasteSweep> sweeps_;
  std::unordered_map<model::ProcessId, Host> hosts_;
};

}  // namespace

std::unique_ptr<Section> idle_time_pass(const resolve::Resolver& resolver) {
  return std::make_unique<IdleTimePass>(resolver);
}

}  // namespace warpsight::report
