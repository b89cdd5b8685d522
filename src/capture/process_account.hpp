// The one place that says what a capture lacks, whether it is read or followed.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "capture/capture_format.hpp"

namespace warpsight::capture {

model::Gap damage_to(const std::filesystem::path& segment, std::string_view damage);
model::Gap unopened(const std::filesystem::path& segment, int problem);

/// Tells a sink of one process's beginning and end, and of what is missing in between.
class ProcessAccount {
 public:
  ProcessAccount(model::Process process, model::ReadContext& context)
      : process_(std::move(process)),
        dictionary_(&context.dictionary),
        id_(context.next_process()) {}

  [[nodiscard]] model::ProcessId id() const { return id_; }
  /// Only the first call counts.
  void begin(model::Sink& sink);

  /// `summarised` says that the segment's summary will stand for all before it.
  void enter_segment(const std::filesystem::path& segment, std::uint32_t index, bool summarised);
  void segment_damaged(const std::filesystem::path& segment, std::string_view damage);
  /// `problem` is the errno of the attempt to open it.
  void segment_unopened(const std::filesystem::path& segment, int problem);

  /// Takes the writer's running totals, and reports what they add to those it has reported.
  void report_losses(const WriteLosses& totals, model::Sink& sink);
  /// The same for the last segment, where totals that cannot be read are themselves a gap.
  void report_last_losses(const std::filesystem::path& segment,
                          const std::optional<WriteLosses>& totals, model::Sink& sink);

  /// `time` is that of the end mark. A process that has not begun is not mentioned.
  void end(std::optional<std::int64_t> time, bool being_written, model::Sink& sink);

 private:
  model::Process process_;
  model::Dictionary* dictionary_;
  model::ProcessId id_;
  bool begun_ = false;
  std::uint32_t next_index_ = 0;
  WriteLosses reported_;
  model::ProcessEnd end_;
};

}  // namespace warpsight::capture
