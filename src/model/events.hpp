// Every kind of event, and the batch that carries them.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "model/arguments.hpp"
#include "model/collective.hpp"
#include "model/compilation.hpp"
#include "model/event_rows.hpp"
#include "model/heap.hpp"
#include "model/sampling.hpp"
#include "model/standby.hpp"

namespace warpsight::model {

/// Events of one process. Consume the tables in this order, since later ones refer to earlier ones,
/// but take the arguments before the kernels.
struct Batch {
  std::vector<DeviceInfo> devices;
  std::vector<GraphNode> graph_nodes;
  std::vector<Launch> launches;
  std::vector<Call> calls;
  std::vector<Kernel> kernels;
  std::vector<Copy> copies;
  std::vector<Memset> memsets;
  std::vector<MemoryChange> memory;
  std::vector<Failure> failures;
  std::vector<Range> ranges;
  std::vector<Sample> samples;
  std::vector<Note> notes;
  std::vector<KernelTotal> kernel_totals;
  std::vector<TransferTotal> transfer_totals;
  std::vector<MemoryTotal> memory_totals;
  std::vector<OpenRange> open_ranges;
  std::vector<Overlap> overlaps;
  std::vector<SourceFile> source_files;
  std::vector<Translation> translations;
  std::vector<HostSample> host_samples;
  std::vector<ArgumentList> argument_lists;
  std::vector<ArgumentWord> argument_words;
  HeapLog tensors;
  std::vector<Collective> collectives;
  std::vector<Payload> payloads;
  std::vector<StepEnd> step_ends;
  std::vector<Window> windows;
  std::vector<UntracedSample> untraced_samples;
  std::vector<UntracedCollective> untraced_collectives;
  std::vector<SourceLoop> source_loops;
  std::vector<SampledCall> sampled_calls;
  std::vector<Timing> timings;
  std::vector<ChainNode> chain_nodes;
  std::vector<StreamInfo> streams;
  std::vector<EventWait> event_waits;
  std::vector<RecorderTime> recorder_times;
  std::vector<Compilation> compilations;
  std::vector<GeneratedCall> generated_calls;
  std::vector<ThreadSample> thread_samples;
  std::vector<PageFault> page_faults;
  std::vector<KernelCode> kernel_codes;
  /// Only the replay of sampled calls makes these.
  std::vector<UnknownWork> unknown_work;

  template <class Self, class Visitor>
  static void for_each_table(Self& self, const Visitor& visit) {
    std::apply(
        [&](auto&... table) { (visit(table), ...); },
        std::tie(self.devices, self.graph_nodes, self.launches, self.calls, self.kernels,
                 self.copies, self.memsets, self.memory, self.failures, self.ranges, self.samples,
                 self.notes, self.kernel_totals, self.transfer_totals, self.memory_totals,
                 self.open_ranges, self.overlaps, self.source_files, self.translations,
                 self.host_samples, self.argument_lists, self.argument_words, self.tensors.spans,
                 self.tensors.holdings, self.collectives, self.payloads, self.step_ends,
                 self.windows, self.untraced_samples, self.untraced_collectives, self.source_loops,
                 self.sampled_calls, self.timings, self.chain_nodes, self.streams, self.event_waits,
                 self.recorder_times, self.compilations, self.generated_calls, self.thread_samples,
                 self.page_faults, self.kernel_codes, self.unknown_work));
  }

  [[nodiscard]] std::size_t size() const {
    std::size_t events = 0;
    for_each_table(*this, [&](const auto& table) { events += table.size(); });
    return events;
  }

  /// Of the start of work on a GPU or of a call, or of a memory change or a stream's wait: what
  /// `Sink::settle` is about.
  [[nodiscard]] std::int64_t earliest_time() const {
    std::int64_t earliest = end_of_time;
    const auto reach = [&](const auto& table) {
      for (const GpuWork& work : table)
        earliest = work.timed() ? std::min(earliest, work.start) : earliest;
    };
    reach(kernels);
    reach(copies);
    reach(memsets);
    // Readers hold back all that comes after this time, so a very long wait counts only in part.
    constexpr std::int64_t longest_wait = 10'000'000'000;
    const auto reach_calls = [&](const auto& table) {
      for (const auto& call : table)
        earliest = std::min(earliest,
                            call.start + std::max<std::int64_t>(call.duration - longest_wait, 0));
    };
    reach_calls(calls);
    reach_calls(sampled_calls);
    for (const MemoryChange& change : memory) earliest = std::min(earliest, change.time);
    for (const PageFault& fault : page_faults) earliest = std::min(earliest, fault.start);
    for (const EventWait& wait : event_waits)
      earliest = wait.stream != StreamId::none ? std::min(earliest, wait.time) : earliest;
    return earliest;
  }

  void add(Correlation correlation, NodeId node, const Arguments& arguments) {
    argument_lists.push_back(
        {correlation, node, arguments.layout, static_cast<std::uint32_t>(arguments.words.size())});
    for (const std::uint64_t word : arguments.words) argument_words.push_back({word});
  }

  /// Keeps the tables' capacity.
  void clear() {
    for_each_table(*this, [](auto& table) { table.clear(); });
  }
};

}  // namespace warpsight::model
