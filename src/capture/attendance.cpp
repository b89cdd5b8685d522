#include "capture/attendance.hpp"

#include <algorithm>

#include "capture/roll_call.hpp"

namespace warpsight::capture {

void Attendance::add(const SegmentHeader& header, bool named_alone) {
  present_.insert(identity_of(header.token));
  any_launcher_ = any_launcher_ || header.process.launcher;
  if (!header.process.launcher && !named_alone) workers_.try_emplace(header.token);
}

void Attendance::follow(std::uint64_t token, const model::Batch& batch,
                        const model::Dictionary& dictionary) {
  using enum model::NoteKind;
  for (const model::Note& note : batch.notes) {
    if (note.kind == expects_process) expected_processes_.emplace(dictionary.text(note.text));
  }
  const auto worker = workers_.find(token);
  if (worker == workers_.end()) return;
  Signs& signs = worker->second;
  // Only a Recorder, which has no launcher, asks NVML for a GPU's index, or remarks that it cannot.
  for (const model::DeviceInfo& device : batch.devices) {
    signs.has_devices = true;
    if (device.shown_id != model::DeviceInfo{}.shown_id) signs.needs_no_guess = true;
  }
  for (const model::Note& note : batch.notes) {
    if (note.kind == cupti_version) signs.from_recorder_library = true;
    if (note.kind == remark || note.kind == expects_launcher) signs.needs_no_guess = true;
    if (note.kind == expects_launcher && !dictionary.text(note.text).empty())
      expected_launchers_.emplace(dictionary.text(note.text));
  }
}

std::vector<model::Gap> Attendance::gaps(std::size_t unidentified) const {
  const auto absent = [this](const std::set<std::string>& expected) {
    return static_cast<std::size_t>(std::count_if(
        expected.begin(), expected.end(), [this](auto& one) { return !present_.contains(one); }));
  };
  const bool orphans =
      !any_launcher_ && std::any_of(workers_.begin(), workers_.end(), [](const auto& worker) {
        const Signs& signs = worker.second;
        return signs.from_recorder_library && signs.has_devices && !signs.needs_no_guess;
      });
  std::vector<model::Gap> gaps;
  const auto add_gap = [&](model::GapKind kind, std::size_t count) {
    if (count > unidentified) gaps.push_back({kind, count - unidentified});
  };
  add_gap(model::GapKind::missing_process, absent(expected_processes_));
  add_gap(model::GapKind::missing_launcher,
          std::max<std::size_t>(absent(expected_launchers_), orphans ? 1 : 0));
  return gaps;
}

}  // namespace warpsight::capture
