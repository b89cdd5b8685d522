#include "live/followed_job.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace warpsight::live {
namespace {

constexpr std::size_t max_followed_name_bytes = 64 << 20;

template <class Row>
void keep_longest(std::vector<Row>& rows, std::uint64_t Row::* time) {
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const Row& a, const Row& b) { return a.*time > b.*time; });
  rows.resize(std::min(rows.size(), max_live_rows));
  rows.shrink_to_fit();
}

}  // namespace

FollowedJob::FollowedJob(const std::filesystem::path& capture, std::optional<std::string> only_host)
    : name_(capture.extension() == ".warpsight" ? capture.stem() : capture.filename()),
      follower_(capture, std::move(only_host), dictionary_) {}

bool FollowedJob::poll(std::chrono::steady_clock::time_point deadline) {
  return follower_.poll(*this, deadline);
}

void FollowedJob::begin_process(model::ProcessId id, const model::Process& process) {
  members_[id] = {process};
  changed_ = true;
}

void FollowedJob::consume(model::ProcessId id, const model::Batch& batch) {
  if (dictionary_.bytes() > max_followed_name_bytes) {
    fail(ErrorKind::bad_input,
         "{} has over 64 MiB of names, so it is no longer followed. Use `warpsight report`.",
         name_);
  }
  Member& member = members_.at(id);
  if (member.rank == nullptr) {
    const auto note =
        std::find_if(batch.notes.begin(), batch.notes.end(),
                     [](const model::Note& one) { return one.kind == model::NoteKind::rank; });
    const auto rank = note != batch.notes.end() ? std::optional(note->value) : std::nullopt;
    member.rank = member.process.launcher ? &launchers_
                                          : &ranks_.try_emplace(rank, dictionary_).first->second;
    member.rank->totals.begin_process(id, member.process);
    member.rank->pids[id] = member.process.pid;
  }
  member.rank->totals.consume(id, batch);
  if (!batch.launches.empty()) member.rank->range = batch.launches.back().range;
  changed_ = true;
}

void FollowedJob::settle(model::ProcessId id, std::int64_t time) {
  members_.at(id).rank->totals.settle(id, time);
}

void FollowedJob::end_process(model::ProcessId id, const model::ProcessEnd& end) {
  changed_ = true;
  Rank* rank = members_.extract(id).mapped().rank;
  if (rank == nullptr) return;
  rank->totals.end_process(id, end);
  rank->pids.erase(id);
  rank->damaged = rank->damaged || !end.damage.empty();
}

RankState FollowedJob::state_of(const Rank& rank) const {
  RankState state{.report = rank.totals.report(), .damaged = rank.damaged};
  for (const auto& [id, pid] : rank.pids) state.pids.push_back(pid);
  if (!state.pids.empty()) state.range = analysis::range_names(dictionary_, rank.range);
  keep_longest(state.report.kernels, &analysis::KernelRow::total);
  std::erase_if(state.report.ranges, [](const auto& range) { return range.kernels == 0; });
  keep_longest(state.report.ranges, &analysis::RangeRow::kernel_time);
  // The launcher alone knows a GPU's index, and samples it.
  for (const analysis::DeviceTally& tally : launchers_.totals.devices()) {
    const analysis::DeviceRow sampled = tally.row();
    for (analysis::DeviceRow& gpu : state.report.devices) {
      if (gpu.uuid != sampled.uuid) continue;
      gpu.metrics.device_id = sampled.metrics.device_id;
      gpu.metrics.current_utilization = sampled.metrics.current_utilization;
    }
  }
  return state;
}

std::shared_ptr<const JobState> FollowedJob::state() {
  if (!std::exchange(changed_, false)) return state_;
  const analysis::RunSummary run = launchers_.totals.report().run;
  JobState state{run.job_id.value_or(name_), run.program, !members_.empty()};
  for (const auto& [number, rank] : ranks_) state.ranks.emplace_back(state_of(rank)).rank = number;
  return state_ = std::make_shared<const JobState>(std::move(state));
}

}  // namespace warpsight::live
