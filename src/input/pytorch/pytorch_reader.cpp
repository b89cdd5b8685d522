#include "input/pytorch/pytorch_reader.hpp"

#include <deque>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/input_file.hpp"

#include "input/call_replay.hpp"
#include "input/pytorch/pytorch_events.hpp"
#include "model/cuda_calls.hpp"

namespace warpsight::input {
namespace {

// Hands one file's events to a sink, in time order.
class TraceReplay {
 public:
  TraceReplay(PyTorchTrace& file, model::ReadContext& context, model::Sink& sink)
      : file_(&file), context_(&context), sink_(&sink) {}

  // Takes the file's gaps, if it has just one process for them to belong to.
  void run(std::vector<model::Gap>& gaps) {
    for (const auto& [track, declared] : file_->declared) {
      Replayed& process = *(by_track_[track] = &begin(track, declared.process));
      process.end = declared.end;
      process.calls.batch.graph_nodes = declared.graph_nodes;
      for (const model::Launch& launch : declared.unfinished)
        process.unfinished[launch.correlation] = launch;
    }
    for (std::size_t count = 1; const SortedEvent* sorted = file_->events.next(); ++count) {
      if (count % events_per_delivery == 0) deliver(file_->base_time + sorted->order - clock_skew);
      Replayed& process = process_of(sorted->track);
      std::visit([&](auto event) { add(process, shifted(event)); }, sorted->event);
    }
    for (Replayed& process : processes_) {
      process.calls.finish();
      for (const auto& [correlation, launch] : process.unfinished) add(process, launch);
      sink_->consume(process.id, process.calls.batch);
    }
    for (Replayed& process : processes_) {
      if (!process.end.time) process.end.time = file_->base_time + file_->last_time;
      for (; processes_.size() == 1 && !gaps.empty(); gaps.pop_back())
        process.end.gaps.push_back(gaps.back());
      sink_->end_process(process.id, process.end);
    }
    gaps.insert(gaps.end(), file_->gaps.begin(), file_->gaps.end());
  }

 private:
  struct Replayed {
    model::ProcessId id;
    CallReplay calls;
    std::set<model::DeviceNumber> devices;
    model::ProcessEnd end;
    std::map<model::Correlation, model::Launch> unfinished;
  };

  Replayed& begin(std::uint32_t track, model::Process process) {
    // Our own exports count from the start of the trace.
    const bool exported = track != model::no_id;
    process.origin = file_->base_time + (exported ? 0 : file_->first_time);
    Replayed& added = processes_.emplace_back(
        Replayed{context_->next_process(), {context_->dictionary, model::ThreadId{process.pid}}});
    sink_->begin_process(added.id, process);
    if (processes_.size() == 1) sink_->consume(added.id, file_->code);
    for (const auto& [owner, note] : file_->notes) {
      if (owner == track || owner == model::no_id) added.calls.batch.notes.push_back(note);
    }
    if (!file_->stacks.empty())
      added.calls.batch.notes.push_back({.kind = model::NoteKind::lines_are_functions});
    return added;
  }

  Replayed& process_of(std::uint32_t track) {
    Replayed*& process = by_track_[file_->declared.contains(track) ? track : model::no_id];
    if (process == nullptr) process = &begin(model::no_id, file_->process);
    return *process;
  }

  void deliver(std::int64_t time) {
    for (Replayed& process : processes_) {
      sink_->consume(process.id, process.calls.batch);
      process.calls.batch.clear();
    }
    for (Replayed& process : processes_) sink_->settle(process.id, time);
  }

  template <class Event>
  [[nodiscard]] Event shifted(Event event) const {
    if constexpr (requires { event.start; }) {
      event.start += file_->base_time;
    } else {
      event.time += file_->base_time;
    }
    return event;
  }

  static void add(Replayed& process, const Annotation& range) {
    if (range.mark)
      return process.calls.add_mark(range.thread, range.domain, range.name, range.start);
    process.calls.add_range(range.thread, range.domain, range.name, range.start, range.duration);
  }

  static void add(Replayed& process, const model::HostSample& sample) {
    process.calls.batch.host_samples.push_back(sample);
  }

  void add(Replayed& process, const StatedCall& call) const {
    const std::string_view api = context_->dictionary.text(call.api);
    if (!call.states_site) {
      model::Site origin;
      if (!file_->stacks.empty())
        origin = file_->stacks.at(call.thread, call.start - file_->base_time, context_->dictionary);
      return void(process.calls.add_call(call, api, origin));
    }
    model::Call& stored = process.calls.batch.calls.emplace_back(call);
    if (call.role != model::CallRole::launch) return;
    const auto named = process.unfinished.extract(call.correlation);
    add(process, named ? named.mapped()
                       : model::Launch{call.correlation,
                                       call.thread,
                                       model::DeviceNumber::none,
                                       call.context,
                                       call.stream,
                                       {},
                                       call.site,
                                       call.inherited,
                                       model::is_graph_launch(api)});
    stored.site = {};
  }

  template <class Event>
  void add(Replayed& process, const Event& event) const {
    model::Batch& batch = process.calls.batch;
    if (event.device != model::DeviceNumber::none && process.devices.insert(event.device).second) {
      const auto known = file_->devices.find(event.device);
      batch.devices.push_back(known != file_->devices.end()
                                  ? known->second
                                  : model::DeviceInfo{event.device, number_of(event.device)});
    }
    model::Batch::for_each_table(batch, [&]<class Row>(std::vector<Row>& table) {
      if constexpr (std::is_same_v<Row, Event>) table.push_back(event);
    });
  }

  PyTorchTrace* file_;
  model::ReadContext* context_;
  model::Sink* sink_;
  std::deque<Replayed> processes_;
  std::map<std::uint32_t, Replayed*> by_track_;
};

// What two copies of one trace share, and no two ranks do.
auto fingerprint(const PyTorchTrace& file) {
  std::vector<std::int64_t> marks{file.process.pid, file.base_time + file.first_time,
                                  file.last_time - file.first_time,
                                  static_cast<std::int64_t>(file.gpu_events)};
  for (const auto& [track, note] : file.notes) marks.push_back(note.value);
  return std::pair(file.process.host, marks);
}

}  // namespace

bool PyTorchReader::add(const std::filesystem::path& path) {
  Input input{path};
  std::string start;
  for (const std::filesystem::path& file : visible_files(path)) {
    InputFile(file).read(4096, start);
    if (starts_as_json(start)) input.files.push_back(file);
    // What a rank leaves if it dies as it starts to export.
    if (start.empty() && (file.extension() == ".json" || file.stem().extension() == ".json"))
      input.empty_files.push_back(file.filename());
  }
  if (input.files.empty()) return false;
  file_count_ += input.files.size();
  inputs_.push_back(std::move(input));
  return true;
}

void PyTorchReader::read(model::ReadContext& context, model::Sink& sink) const {
  std::set<std::pair<std::string, std::vector<std::int64_t>>> seen;
  double files_done = 0;
  const auto progress = [&](double fraction) {
    if (progress_) progress_((files_done + fraction) / static_cast<double>(file_count_));
  };
  for (const Input& input : inputs_) {
    for (const auto& name : input.empty_files) sink.gap({model::GapKind::empty_file, 1, name});
    std::size_t traces = 0;
    std::size_t without_gpu = 0;
    for (const std::filesystem::path& path : input.files) {
      PyTorchTrace file;
      PyTorchEvents events(context.dictionary, file);
      TraceEventFile outcome = read_trace_events(path, events, progress);
      ++files_done;
      if (!outcome.has_events && file.devices.empty()) continue;
      ++traces;
      const std::string name = path.filename().string();
      const bool damaged = !outcome.damage.empty();
      std::vector<model::Gap> gaps = std::move(outcome.damage);
      if (events.timeless > 0)
        gaps.push_back({model::GapKind::timeless_events, events.timeless, name});
      if (file.gpu_events == 0 && file.declared.empty() && !damaged) {
        ++without_gpu;
        gaps.push_back({model::GapKind::file_without_gpu_events, 1, name});
      } else if (seen.insert(fingerprint(file)).second) {
        TraceReplay(file, context, sink).run(gaps);
      }
      for (const model::Gap& gap : gaps) sink.gap(gap);
    }
    if (traces == 0) {
      fail(ErrorKind::bad_input,
           "{} holds JSON, but no trace events. Name a file that torch.profiler's "
           "export_chrome_trace wrote, or a folder of them.",
           input.path.string());
    }
    if (without_gpu == traces) {
      fail(ErrorKind::bad_input,
           "{} has no GPU events: it is a CPU-only trace. Profile again with "
           "ProfilerActivity.CUDA among the activities, and with no other profiler running.",
           input.path.string());
    }
  }
}

}  // namespace warpsight::input
