#include "analysis/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"

namespace warpsight::analysis {
namespace {

std::string name_processes(std::vector<std::uint32_t> pids) {
  constexpr std::size_t most_named = 5;
  std::sort(pids.begin(), pids.end());
  std::vector<std::string> names;
  for (std::size_t index = 0; index < std::min(pids.size(), most_named); ++index) {
    names.push_back(std::to_string(pids[index]));
  }
  std::string text = (pids.size() == 1 ? "process " : "processes ") + join(names, ", ");
  if (pids.size() > most_named) text += fmt::format(" and {} more", pids.size() - most_named);
  return text;
}

}  // namespace

void Coverage::add(const model::Note& note, std::int64_t origin, bool from_launcher) {
  const std::string text(dictionary_->text(note.text));
  const auto count = static_cast<std::uint64_t>(note.value);
  switch (note.kind) {
    case model::NoteKind::remark:
      remarks_.insert(text);
      break;
    case model::NoteKind::not_recorded:
      refused_ = true;
      [[fallthrough]];
    case model::NoteKind::gap:
      gap(text);
      break;
    case model::NoteKind::cupti_version:
      run_.cupti_version = note.value;
      break;
    case model::NoteKind::program:
      run_.program = text;
      break;
    case model::NoteKind::exited:
      if (run_.exit_status.value_or(0) == 0) run_.exit_status = note.value;  // Of many, a failure.
      break;
    case model::NoteKind::job:
      if (from_launcher || !run_.job_id) run_.job_id = text;
      break;
    case model::NoteKind::signalled:
      run_.signal = note.value;
      break;
    case model::NoteKind::dropped_kernels:
      counts_.dropped += count;
      break;
    case model::NoteKind::dropped_events:
      dropped_events_ += count;
      break;
    case model::NoteKind::paused:
      paused_ = true;
      break;
    case model::NoteKind::resumed:
    case model::NoteKind::rank:
    case model::NoteKind::world_size:
    case model::NoteKind::rank_exited:
      break;
    case model::NoteKind::window_start:
      window_start_ = std::max(window_start_.value_or(0), note.time - origin);
      break;
    case model::NoteKind::cupti_shared:
      run_.program_loads_cupti = true;
      break;
    case model::NoteKind::launches_block:
      run_.launches_block = true;
      break;
  }
}

void Coverage::add(const model::KernelTotal& total) {
  counts_.recorded += total.count;
  counts_.untimed += total.count - total.timed;
}

void Coverage::gap(const std::string& sentence) {
  gaps_.insert(sentence.ends_with('.') ? sentence.substr(0, sentence.size() - 1) : sentence);
}

void Coverage::begin_process(const model::Process& process) {
  if (!process.launcher) ++run_.processes;
}

void Coverage::end_process(const model::Process& process, const model::ProcessEnd& end) {
  using State = model::ProcessEnd::State;
  for (const std::string& sentence : end.damage) gap(sentence);
  if (process.launcher) {
    launcher_cut_short_ = launcher_cut_short_ || end.state == State::cut_short;
    launcher_running_ = launcher_running_ || end.state == State::running;
    return;
  }
  if (end.state == State::cut_short) cut_short_.push_back(process.pid);
  if (end.state == State::running) running_.push_back(process.pid);
}

void Coverage::fill(Report& report, std::uint64_t unrecorded) const {
  report.run = run_;
  report.completeness = counts_;
  std::vector<std::string>& reasons = report.completeness.reasons;
  if (report.empty() && !refused_) {
    reasons.emplace_back(run_.processes == 0 && gaps_.empty()
                             ? "the program never used CUDA. If it should have, check that it "
                               "finds the GPU and keeps its environment (sudo and docker do not)"
                             : "no GPU work was recorded");
  }
  reasons.insert(reasons.end(), gaps_.begin(), gaps_.end());
  if (!running_.empty()) {
    reasons.push_back(fmt::format("still recording: {}", name_processes(running_)));
  } else if (launcher_running_) {
    reasons.emplace_back("still recording: the program has not ended");
  }
  if (!cut_short_.empty()) {
    reasons.push_back(fmt::format(
        "the recording of {} has no end (a signal, _exit, exec or a cut file), so its last "
        "moments are missing",
        name_processes(cut_short_)));
  }
  if (launcher_cut_short_) {
    reasons.emplace_back(
        "`warpsight run` did not see the program end, so later samples are missing");
  }
  if (counts_.untimed > 0) {
    reasons.push_back(count_of(counts_.untimed, "kernel has", "kernels have") +
                      " no times: the GPU faulted, or the program ended first");
  }
  if (counts_.dropped > 0) {
    reasons.push_back(count_of(counts_.dropped, "kernel was", "kernels were") + " dropped");
  }
  if (dropped_events_ > 0) {
    reasons.push_back(count_of(dropped_events_, "other event was", "other events were") +
                      " dropped, so any figure may be off");
  }
  if (unrecorded > counts_.dropped) {
    reasons.push_back(count_of(unrecorded - counts_.dropped, "launch has", "launches have") +
                      " no kernel record" +
                      (running_.empty() && cut_short_.empty()
                           ? ": the program ended first, or another tool took CUPTI's buffers"
                           : ""));
  }
  report.completeness.complete = reasons.empty();
  report.partial = paused_ || window_start_;
  if (paused_) {
    reasons.emplace_back(
        "recording was paused for part of the run, which only the memory figures and the errors "
        "cover");
  }
  if (window_start_) {
    report.run.window_start = window_start_;
    reasons.push_back(fmt::format(
        "--keep deleted the events of the first {}. Busy time, percentiles, ranges, NVML's figures "
        "and "
        "the peak of processes together cover only the rest; all other figures cover the whole run",
        format_duration(*report.run.window_start)));
  }
  reasons.insert(reasons.end(), remarks_.begin(), remarks_.end());
}

}  // namespace warpsight::analysis
