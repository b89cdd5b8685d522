// What to record. The value goes from the command line to the recorder through the environment.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace warpsight::model {

/// A variable with no value is to be removed.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

/// Each field has a line in the table of record_options.cpp.
struct RecordOptions {
  /// Watch every CUDA call, and not only those that the report needs.
  bool all_calls = false;
  /// A launch returns only once its kernel has finished.
  bool blocking_launches = false;
  /// That was asked for with `--sync`, and is not the program's own habit.
  bool syncs = false;
  /// Record no stacks, and so none of the program's lines.
  bool no_lines = false;
  /// Record native stacks even in a process that has Python.
  bool native = false;
  /// Record the values that each kernel is passed.
  bool arguments = false;
  /// Never group the names of ranges, although memory then grows with them.
  bool all_range_names = false;
  /// Time each replay of a graph as one piece, and not its nodes.
  bool whole_graphs = false;
  /// Sample, and use CUPTI only in windows.
  bool sample = false;
  /// Under sampling, open a window this often.
  std::optional<std::chrono::nanoseconds> trace_every;
  /// Under sampling, sample no more densely after a rise in step time.
  bool no_slowdown_windows = false;
  /// Under sampling, refuse every window.
  bool no_windows = false;
  /// Keep only this much of the latest events on disk.
  std::optional<std::chrono::nanoseconds> keep;

  /// A variable that is unset, or cannot be understood, leaves its field at the default.
  static RecordOptions from_environment();
  /// Our variables for options at their default are removed, so that no stale one is inherited.
  [[nodiscard]] EnvironmentChanges as_environment() const;
};

/// For a recorder whose process is running already. Each `name=value` ends in a zero byte, and the
/// reader needs one more after the last.
std::string packed_settings(const EnvironmentChanges& settings);
std::map<std::string, std::string> unpacked_settings(const char* text);

}  // namespace warpsight::model
