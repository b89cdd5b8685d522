#include "analysis/event_log.hpp"

#include <map>

#include "analysis/aggregator.hpp"
#include "analysis/event_filter.hpp"
#include "base/kernel_names.hpp"
#include "base/text.hpp"

namespace warpsight::analysis {
namespace {

// Past any real duration, so that a range which was never closed sorts before what it holds.
constexpr std::int64_t never_closed = model::end_of_time / 2;

class EventCollector : public Aggregator {
 public:
  EventCollector(model::Dictionary& dictionary, std::optional<EventFilter>& filter,
                 ExternalSorter<LoggedEvent>& events, std::vector<LoggedProcess>& processes)
      : Aggregator(dictionary, Depth::figures, [this](const SeenKernel& seen) { log(seen); }),
        filter_(&filter),
        events_(&events),
        processes_(&processes) {}

  void begin_process(model::ProcessId id, const model::Process& process) override {
    Aggregator::begin_process(id, process);
    processes_->resize(std::max(processes_->size(), model::index_of(id) + 1));
    (*processes_)[model::index_of(id)] = {process};
    states_[id].clock = clocks_.try_emplace(clock_key(process), clocks_.size()).first->second;
  }

  void end_process(model::ProcessId id, const model::ProcessEnd& end) override {
    Aggregator::end_process(id, end);
    states_.erase(id);
  }

  void consume(model::ProcessId id, const model::Batch& batch) override {
    id_ = id;
    state_ = &states_.at(id);
    Aggregator::consume(id, batch);
    // Ranges are logged as they close. Of two with the same times, the outer one must come first.
    for (auto range = batch.ranges.rbegin(); range != batch.ranges.rend(); ++range) {
      log({.start = range->start,
           .duration = range->duration < 0 ? never_closed : range->duration,
           .thread = range->thread,
           .range = range->path,
           .event = *range});
    }
    for (const model::Call& call : batch.calls) {
      state_->transfers.add(call);
      log({.start = call.start, .duration = call.duration, .thread = call.thread, .event = call});
    }
    for (const model::Copy& copy : batch.copies) log_transfer(copy);
    for (const model::Memset& memset : batch.memsets) log_transfer(memset);
    for (const model::MemoryChange& change : batch.memory) log(change);
    for (const model::Failure& failure : batch.failures) {
      if (failure.carried > 0) continue;
      log({.start = failure.time,
           .device = gpu(failure.device),
           .thread = failure.thread,
           .range = failure.range,
           .event = failure});
    }
    for (const model::Sample& sample : batch.samples)
      log({.start = sample.time, .device = gpu(sample.device), .event = sample});
    for (const model::Note& note : batch.notes) {
      if (note.kind == model::NoteKind::rank) (*processes_)[model::index_of(id)].rank = note.value;
    }
  }

  std::optional<std::size_t> only;

 private:
  struct State {
    std::uint32_t clock = 0;
    TransferCalls transfers;
    std::map<std::pair<std::uint32_t, model::MemoryKind>, std::uint64_t> levels;
  };

  std::uint32_t gpu(std::uint32_t device) {
    return device == model::no_id ? device : device_of(id_, device).index();
  }

  void log(LoggedEvent event, std::optional<std::int64_t> issued = std::nullopt) {
    if (only && event.event.index() != only) return;
    event.process = model::index_of(id_);
    event.clock = state_->clock;
    event.sequence = ++sequence_;
    if (!*filter_ || (*filter_)->keeps(event, issued.value_or(event.start))) events_->add(event);
  }

  // Work without times is put where it was asked for, or else at the start.
  [[nodiscard]] std::int64_t start_of(const model::GpuWork& work, std::int64_t issued) const {
    return work.timed() ? work.start : std::max(issued, (*processes_)[model::index_of(id_)].origin);
  }

  void log(const SeenKernel& seen) {
    const KnownLaunch known = seen.launch.value_or(KnownLaunch{{.thread = model::no_id}});
    log({start_of(seen.kernel, known.call_start), seen.kernel.duration, 0, seen.device.index(),
         known.launch.thread, known.launch.range, known.launch.inherited, 0, seen.kernel});
  }

  template <class Transfer>
  void log_transfer(const Transfer& work) {
    const auto call = state_->transfers.take(work);
    const std::int64_t issued = call ? call->start : work.start;
    log({.start = start_of(work, issued),
         .duration = work.duration,
         .device = device_of(id_, work.device).index(),
         .thread = call ? call->thread : model::no_id,
         .event = work},
        issued);
  }

  void log(const model::MemoryChange& change) {
    if (change.device == model::no_id || model::index_of(change.kind) >= model::memory_kind_count)
      return;
    std::uint64_t& level = state_->levels[{change.device, change.kind}];
    level += static_cast<std::uint64_t>(change.bytes);
    if (static_cast<std::int64_t>(level) < 0) level = 0;
    log({.start = change.time,
         .device = gpu(change.device),
         .range = change.range,
         .level = static_cast<std::int64_t>(level),
         .event = change});
  }

  std::optional<EventFilter>* filter_;
  ExternalSorter<LoggedEvent>* events_;
  std::vector<LoggedProcess>* processes_;
  std::map<ClockKey, std::uint32_t> clocks_;
  std::unordered_map<model::ProcessId, State> states_;
  model::ProcessId id_{};
  State* state_ = nullptr;
  std::uint64_t sequence_ = 0;
};

template <class Id, class Make>
const std::string& cached(std::unordered_map<Id, std::string>& cache, Id id, const Make& make) {
  const auto [entry, added] = cache.try_emplace(id);
  if (added) entry->second = valid_utf8(make());
  return entry->second;
}

}  // namespace

EventLog::EventLog(const model::Source& source, const Cut& cut, std::optional<std::size_t> only)
    : cut_(cut.from || cut.to || cut.range) {
  std::optional<EventFilter> filter;
  if (cut_) filter.emplace(source, dictionary_, cut);
  EventCollector collector(dictionary_, filter, events_, processes);
  collector.only = only;
  model::ReadContext context{dictionary_};
  source.read(context, collector);
  report = collector.report();
  for (std::uint32_t id = 0; id < processes.size(); ++id) {
    processes[id].origin = collector.origin_of(model::ProcessId{id});
    processes[id].host = valid_utf8(processes[id].host);
  }
  for (const DeviceTally& tally : collector.devices()) {
    DeviceRow& gpu = devices.emplace_back(tally.row());
    for (auto* text : {&gpu.uuid, &gpu.name}) {
      if (*text) *text = valid_utf8(**text);
    }
  }
}

std::vector<std::string> EventLog::source_gaps() const {
  std::vector<std::string> sentences;
  if (report.completeness.complete && !report.partial) return sentences;
  for (const std::string& reason : report.completeness.reasons) {
    // A report has the totals of deleted events, but a log does not.
    sentences.push_back(
        valid_utf8(reason.starts_with("--keep") ? reason.substr(0, reason.find(". ")) : reason));
  }
  return sentences;
}

std::vector<std::string> EventLog::gaps() const {
  std::vector<std::string> sentences = source_gaps();
  if (cut_) sentences.emplace_back("it was exported with a cut, so it has only part of the run");
  return sentences;
}

const LoggedEvent* EventLog::next() {
  const LoggedEvent* next = nullptr;
  // A GPU that was only sampled is left out, as it is from reports.
  do {
    next = events_.next();
  } while (next != nullptr && next->device != model::no_id && !devices[next->device].used);
  if (next == nullptr) return nullptr;
  current_ = *next;
  current_.start -= processes[current_.process].origin;
  if (const auto* range = std::get_if<model::Range>(&current_.event))
    current_.duration = range->duration;
  return &current_;
}

const std::string& EventLog::text(model::NameId name) {
  return cached(texts_, name, [&] { return dictionary_.text(name); });
}

const std::string& EventLog::kernel_name(model::NameId name) {
  return cached(kernel_names_, name, [&] { return full_kernel_name(dictionary_, name); });
}

const std::string& EventLog::kernel_short_name(model::NameId name) {
  return cached(short_names_, name, [&] { return short_name(kernel_name(name)); });
}

const std::string& EventLog::path_text(model::PathId path) {
  return cached(paths_, path, [&] { return join(range_names(dictionary_, path), " > "); });
}

}  // namespace warpsight::analysis
