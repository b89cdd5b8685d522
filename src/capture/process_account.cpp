#include "capture/process_account.hpp"

#include <utility>

#include "base/fail.hpp"

namespace warpsight::capture {

std::string damage_sentence(const std::filesystem::path& segment, std::string_view damage) {
  return fmt::format("{} is damaged ({}); what follows the damage is missing",
                     segment.filename().string(), damage);
}

void ProcessAccount::begin(model::Sink& sink) {
  if (!std::exchange(begun_, true)) sink.begin_process(id_, process_);
}

void ProcessAccount::enter_segment(const std::filesystem::path& segment, std::uint32_t index,
                                   bool summarised) {
  if (index != next_index_ && !summarised)
    end_.damage.push_back(
        fmt::format("the segment before {} is missing", segment.filename().string()));
  next_index_ = index + 1;
}

void ProcessAccount::segment_damaged(const std::filesystem::path& segment,
                                     std::string_view damage) {
  end_.damage.push_back(damage_sentence(segment, damage));
}

void ProcessAccount::segment_deleted(const std::filesystem::path& segment) {
  end_.damage.push_back(
      fmt::format("{} was deleted before it was read", segment.filename().string()));
}

void ProcessAccount::report_losses(const WriteLosses& totals, model::Sink& sink) {
  if (totals.last_errno == 0) return;
  model::Batch batch;
  if (std::exchange(reported_.last_errno, totals.last_errno) == 0) {
    const std::string why =
        fmt::format("writing the capture failed: {}. Record to a disk with more room",
                    errno_text(static_cast<int>(totals.last_errno)));
    batch.notes.push_back({process_.origin, model::NoteKind::gap, 0, dictionary_->intern(why)});
  }
  const auto add = [&](model::NoteKind kind, std::uint64_t total, std::uint64_t& reported) {
    if (total <= reported) return;
    batch.notes.push_back({process_.origin, kind, static_cast<std::int64_t>(total - reported)});
    reported = total;
  };
  add(model::NoteKind::dropped_kernels, totals.kernels, reported_.kernels);
  add(model::NoteKind::dropped_events, totals.other_events, reported_.other_events);
  if (batch.notes.empty()) return;
  begin(sink);
  sink.consume(id_, batch);
}

void ProcessAccount::report_last_losses(const std::filesystem::path& segment,
                                        const std::optional<WriteLosses>& totals,
                                        model::Sink& sink) {
  if (totals) return report_losses(*totals, sink);
  end_.damage.push_back(fmt::format("the header of {} is damaged, so its losses are unknown",
                                    segment.filename().string()));
}

void ProcessAccount::end(std::optional<std::int64_t> time, bool being_written, model::Sink& sink) {
  using State = model::ProcessEnd::State;
  end_.time = time;
  if (!time) end_.state = being_written ? State::running : State::cut_short;
  if (begun_) sink.end_process(id_, end_);
}

}  // namespace warpsight::capture
