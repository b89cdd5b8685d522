// Feeds each GPU's WasteSweep with its work, and with the calls that held it up.
#include <unordered_map>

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
  return traits;
}

/// Calls name no GPU, so the one that they hold up is the one that their thread last launched on.
struct GpusOfThreads {
  void launched(model::ThreadId thread, resolve::GpuId gpu) {
    if (gpu != latest || thread != latest_thread) by_thread[thread] = gpu;
    latest = gpu;
    latest_thread = thread;
  }
  [[nodiscard]] resolve::GpuId of(model::ThreadId thread) const {
    const auto own = by_thread.find(thread);
    return own != by_thread.end() ? own->second : latest;
  }

  std::unordered_map<model::ThreadId, resolve::GpuId> by_thread;
  resolve::GpuId latest = resolve::GpuId::none;
  model::ThreadId latest_thread = model::ThreadId::none;
};

class IdleTimePass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const model::Note& note : events.batch->notes) {
      if (note.kind != model::NoteKind::paused && note.kind != model::NoteKind::resumed) continue;
      for (const auto& [number, device] : events.process->devices)
        sweeps_[device.gpu].add_pause(note.time);
    }
    GpusOfThreads& threads = threads_[events.process->id];
    for (const resolve::Kernel& kernel : events.kernels) {
      threads.launched(kernel.cause ? kernel.cause->thread : model::ThreadId::none, kernel.gpu);
      if (!kernel->timed()) continue;
      sweeps_[kernel.gpu].add(
          *kernel.record, traits_of(kernel, resolver_->roster().gpu(kernel.gpu).multiprocessors));
    }
    for (const model::Call& call : events.batch->calls) add(call, threads);
    for (const auto& copy : events.copies) {
      if (threads.latest == resolve::GpuId::none) threads.latest = copy.gpu;
      add(copy);
    }
    for (const auto& memset : events.memsets) add(memset);
  }

  void settle(const resolve::Process& process, std::int64_t time) override {
    for (const auto& [number, device] : process.devices) sweeps_[device.gpu].settle(time);
  }

  void end_process(const resolve::Process& process) override { threads_.erase(process.id); }
  void end_gpu(resolve::GpuId gpu) override { sweeps_[gpu].finish(); }

  void fill(Report& report) const override {
    const resolve::Roster& roster = resolver_->roster();
    for (DeviceRow& row : report.devices)
      row.waste = sweeps_[row.gpu].summary(*dictionary_, roster.origin(roster.gpu(row.gpu).clock));
  }

 private:
  [[nodiscard]] bool is_asynchronous(model::NameId api) const {
    return dictionary_->text(api).find("Async") != std::string_view::npos;
  }

  void add(const model::Call& call, const GpusOfThreads& threads) {
    using enum model::CallRole;
    if (call.role == launch || call.captured || threads.latest == resolve::GpuId::none) return;
    const bool waits =
        call.role == sync_context || call.role == sync_stream || call.role == sync_event;
    if (!waits && ((call.role != allocate && call.role != release) || is_asynchronous(call.api)))
      return;
    sweeps_[threads.of(call.thread)].add_call(
        {call.thread, call.site, call.api, call.start, call.duration},
        waits ? Waste::blocking_synchronization : Waste::allocation_in_loop);
  }

  void add(const resolve::Work<model::Copy>& copy) {
    WasteSweep& sweep = sweeps_[copy.gpu];
    sweep.add_transfer(*copy.record,
                       copy->bytes <= tiny_copy_bytes && copy->graph_node == model::NodeId::none);
    const bool with_host = copy->direction == model::Direction::to_device ||
                           copy->direction == model::Direction::from_device;
    if (!copy.cause || copy.cause->by_graph || !with_host) return;
    if (!is_asynchronous(copy.cause->api))
      return sweep.add_call(*copy.cause, Waste::synchronous_copies);
    if (copy->pageable) sweep.add_call(*copy.cause, Waste::pageable_copies);
  }

  void add(const resolve::Work<model::Memset>& memset) {
    sweeps_[memset.gpu].add_transfer(*memset.record, false);
    if (memset.cause && !memset.cause->by_graph && !is_asynchronous(memset.cause->api))
      sweeps_[memset.gpu].add_call(*memset.cause, Waste::synchronous_memsets);
  }

  PerGpu<WasteSweep> sweeps_;
  std::unordered_map<model::ProcessId, GpusOfThreads> threads_;
};

}  // namespace

std::unique_ptr<Section> idle_time_pass(const resolve::Resolver& resolver) {
  return std::make_unique<IdleTimePass>(resolver);
}

}  // namespace warpsight::report
