// A source's events in time order, each joined to its process, GPU and ranges. Exports read this.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "analysis/report.hpp"
#include "base/external_sorter.hpp"
#include "model/source.hpp"

namespace warpsight::analysis {

/// The part of a trace to keep.
struct Cut {
  /// From the start of the trace. An event that overlaps the window is kept whole.
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> to;
  /// What was asked for while a range of this name was open.
  std::optional<std::string> range;
};

struct LoggedEvent {
  std::int64_t start = 0;  // From the start of the trace. The times in `event` are not.
  std::int64_t duration = model::no_value;
  std::uint32_t process = 0;
  std::uint32_t device = model::no_id;
  /// Of a kernel, copy or memset: who asked for it.
  std::uint32_t thread = model::no_id;
  model::PathId range{};
  bool inherited = false;
  /// Of a memory change: what its process then holds of that kind on that GPU.
  std::int64_t level = 0;
  std::variant<model::Range, model::Call, model::Kernel, model::Copy, model::Memset,
               model::MemoryChange, model::Failure, model::Sample>
      event;

  /// Host by host, and what is longer first, so that it comes before what it holds.
  bool operator<(const LoggedEvent& other) const {
    if (clock != other.clock) return clock < other.clock;
    if (start != other.start) return start < other.start;
    if (duration != other.duration) return duration > other.duration;
    return sequence < other.sequence;
  }
  std::uint32_t clock = 0;
  std::uint64_t sequence = 0;
};

struct LoggedProcess : model::Process {
  std::optional<std::int64_t> rank;
};

class EventLog {
 public:
  /// Reads all of `source`, twice with a cut. Throws Error, also for a range that never occurs.
  /// `only` keeps one of the alternatives of `LoggedEvent::event`.
  explicit EventLog(const model::Source& source, const Cut& cut = {},
                    std::optional<std::size_t> only = {});

  /// Null after the last. The event is valid until the next call.
  const LoggedEvent* next();

  /// These are valid UTF-8, and live as long as the log.
  const std::string& text(model::NameId name);
  const std::string& kernel_name(model::NameId name);
  const std::string& kernel_short_name(model::NameId name);
  /// As in `step > forward`.
  const std::string& path_text(model::PathId path);
  [[nodiscard]] model::PathNode node(model::PathId path) const { return dictionary_.node(path); }

  [[nodiscard]] bool is_empty() const { return events_.empty(); }
  /// Whether it has every event that was recorded.
  [[nodiscard]] bool is_whole() const { return !cut_ && !report.run.window_start; }
  /// What the source lacks, and in `gaps` also what the cut leaves out. One sentence each.
  [[nodiscard]] std::vector<std::string> source_gaps() const;
  [[nodiscard]] std::vector<std::string> gaps() const;

  /// On the whole source, whatever the cut.
  Report report;
  /// By an event's `process` and `device`.
  std::vector<LoggedProcess> processes;
  std::vector<DeviceRow> devices;

 private:
  model::Dictionary dictionary_;
  ExternalSorter<LoggedEvent> events_;
  LoggedEvent current_;
  bool cut_;
  std::unordered_map<model::NameId, std::string> texts_, kernel_names_, short_names_;
  std::unordered_map<model::PathId, std::string> paths_;
};

}  // namespace warpsight::analysis
