// What the events of a PyTorch profiler trace mean. `warpsight export --to chrome` writes the same
// dialect, and adds the events whose names start with "warpsight_".
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <variant>

#include "base/external_sorter.hpp"
#include "input/pytorch/python_stacks.hpp"
#include "input/pytorch/trace_event_file.hpp"
#include "model/source.hpp"

namespace warpsight::input {

struct Annotation {
  std::int64_t start = 0;
  std::int64_t duration = model::no_value;
  model::ThreadId thread{};
  model::NameId name{};
  model::NameId domain{};
  bool mark = false;
};

/// An export states where a call was made. In PyTorch's own traces, the ranges around it say so.
struct StatedCall : model::Call {
  bool states_site = false;
  bool inherited = false;
};

struct SortedEvent {
  std::int64_t order = 0;
  std::int64_t length = 0;
  std::uint32_t track = 0;  // The event's "pid", which for GPU work PyTorch sets to the device.
  std::variant<Annotation, StatedCall, model::Kernel, model::Copy, model::Memset,
               model::MemoryChange, model::Failure, model::Sample, model::HostSample>
      event;

  /// A range comes before what it holds.
  bool operator<(const SortedEvent& other) const {
    if (order != other.order) return order < other.order;
    if (event.index() != other.event.index()) return event.index() < other.event.index();
    return length > other.length;
  }
};

/// A process of an export.
struct DeclaredProcess {
  model::Process process;
  model::ProcessEnd end;
  std::vector<model::GraphNode> graph_nodes;
  /// Launches with no kernel, whose calls do not name them or never returned.
  std::vector<model::Launch> unfinished;
};

/// All that one file says. Its times count from `base_time`, which PyTorch writes last.
struct PyTorchTrace {
  ExternalSorter<SortedEvent> events;
  PythonStacks stacks;
  std::int64_t base_time = 0;
  std::int64_t first_time = model::end_of_time;
  std::int64_t last_time = 0;
  std::uint64_t gpu_events = 0;
  /// The process of every track that `declared` lacks.
  model::Process process{
      .sees_allocations = false, .sees_failures = false, .tells_captured_launches = false};
  std::map<std::uint32_t, DeclaredProcess> declared;
  std::vector<model::Gap> gaps;
  std::map<model::DeviceNumber, model::DeviceInfo> devices;
  /// By track, or under `no_id` for the whole file.
  std::multimap<std::uint32_t, model::Note> notes;
  /// Source files and translations, which belong to no one process.
  model::Batch code;
};

class EventArgs;
std::uint32_t track_of(const TraceEvent& event);
model::ThreadId thread_in(const TraceEvent& event, const EventArgs& args);

class PyTorchEvents : public TraceEventHandler {
 public:
  PyTorchEvents(model::Dictionary& dictionary, PyTorchTrace& trace)
      : dictionary_(&dictionary), trace_(&trace) {}

  void event(const TraceEvent& event) override;
  void member(std::string_view key, std::string_view value) override;
  [[nodiscard]] bool needs(std::string_view category) const override;

  /// Events that it needs, but that have no valid time.
  std::uint64_t timeless = 0;

 private:
  model::NameId intern(std::string_view escaped);
  void add_annotation(const TraceEvent& event, std::int64_t start, std::int64_t duration);
  void add_call(const TraceEvent& event, std::int64_t start, std::int64_t duration);
  void add_work(const TraceEvent& event, std::int64_t start, std::int64_t duration);
  model::NameId range_name(std::string_view escaped);
  void describe_device(const EventArgs& args, std::string_view key);
  void note(std::uint32_t track, model::NoteKind kind, std::int64_t value,
            std::string_view text = {});

  // These are in own_events.cpp.
  void add_own(const TraceEvent& event, std::int64_t start);
  void declare(const TraceEvent& event);
  void declare_process(std::uint32_t track, const EventArgs& args, bool launcher);
  void declare_gap(std::uint32_t track, const EventArgs& args);
  void define_site(std::string_view part, const EventArgs& args);
  [[nodiscard]] model::SiteId site_in(const EventArgs& args) const;

  model::Dictionary* dictionary_;
  PyTorchTrace* trace_;
  /// By an export's numbers for them.
  std::unordered_map<std::uint32_t, model::PathId> paths_;
  std::unordered_map<std::uint32_t, model::StackId> stacks_;
  std::unordered_map<std::uint32_t, model::SiteId> sites_;
  std::unordered_map<model::NameId, std::pair<model::NameId, model::CallRole>> calls_;
  bool pid_from_call_ = false;
};

}  // namespace warpsight::input
