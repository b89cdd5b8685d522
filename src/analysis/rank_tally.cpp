#include "analysis/rank_tally.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/rank_findings.hpp"

namespace warpsight::analysis {
namespace {

constexpr std::int64_t max_world_size = 1 << 20;

std::string death_by(std::optional<std::int64_t> status, std::optional<std::int64_t> signal) {
  if (signal) return fmt::format("ended by signal {}", *signal);
  return status.value_or(0) != 0 ? fmt::format("exited with status {}", *status) : "";
}

}  // namespace

void RankActivity::add(const model::Kernel& kernel, bool collective) {
  kernels_.add(model::KernelTotal::of(kernel));
  if (std::exchange(last_stream_, kernel.stream) != kernel.stream)
    kernel_streams_.insert(kernel.stream);
  if (!kernel.timed()) return;
  by_device_[kernel.device].add(kernel.start, Overlap::value_of(kernel.duration, collective));
  first_ = std::min(first_, kernel.start);
  last_ = std::max(last_, kernel.end());
  if (collective) first_wait_ = std::min(first_wait_, std::pair(kernel.start, kernel.duration));
}

void RankActivity::add(const model::Copy& copy) {
  if (!rank_ || !copy.timed() || copy.pageable || kernel_streams_.contains(copy.stream)) return;
  if (copy.direction == model::Direction::from_device) sent_by_stream_[copy.stream] = copy;
  if (copy.direction != model::Direction::to_device) return;
  const auto sent = sent_by_stream_.extract(copy.stream);
  if (!sent || sent.mapped().bytes != copy.bytes || sent.mapped().end() > copy.start) return;
  const std::int64_t start = sent.mapped().end();
  exchanges_.add(start, copy.start);
  first_wait_ = std::min(first_wait_, std::pair(start, copy.start - start));
}

void RankActivity::add(const model::Note& note) {
  using enum model::NoteKind;
  if (note.kind == rank) rank_ = note.value;
  if (note.kind == world_size) world_size_ = std::min(note.value, max_world_size);
  if (note.kind == exited || note.kind == rank_exited) exit_status_ = note.value;
  if (note.kind == signalled) signal_ = note.value;
}

void RankActivity::settle(std::int64_t time) {
  for (auto& [device, timeline] : by_device_) timeline.settle(time);
  constexpr std::int64_t longest_exchange = 600'000'000'000;
  exchanges_.settle(std::max<std::int64_t>(std::min(time, last_), 0) - longest_exchange);
}

void RankTally::add(const model::Process& process, const RankActivity& activity,
                    model::ProcessEnd::State end, const std::string& fault) {
  const std::string death = death_by(activity.exit_status_, activity.signal_);
  if (process.launcher) {
    if (activity.rank_)
      launchers_.push_back({process.host, *activity.rank_, activity.world_size_, death});
    return;
  }
  world_size_ = std::max(world_size_, activity.world_size_);
  RankRow& row = activity.rank_ ? ranks_[*activity.rank_] : unranked_.emplace_back();
  row.rank = activity.rank_;
  if (!process.host.empty()) row.host = process.host;
  row.pids.push_back(process.pid);
  row.kernels += activity.kernels_.count;
  row.kernel_time += activity.kernels_.time;
  std::uint64_t waited = activity.exchanges_.result();
  row.host_exchange += waited;
  for (const auto& [device, timeline] : activity.by_device_) {
    const Overlap overlap = timeline.folded();
    row.compute += overlap.compute.result;
    row.nccl += overlap.collective.result;
    row.overlap += overlap.compute.result + overlap.collective.result - overlap.any.result;
    waited += overlap.collective.result;
  }
  row.waited += waited - std::min<std::uint64_t>(waited, activity.first_wait_.second);
  if (activity.last_ > activity.first_)
    row.span +=
        std::max<std::int64_t>(activity.last_ - activity.first_ - activity.first_wait_.second, 1);
  row.running = row.running || end == model::ProcessEnd::State::running;
  if (!fault.empty()) row.death = "faulted with " + fault;
  if (row.death.empty()) row.death = death;
  if (row.death.empty() && end == model::ProcessEnd::State::cut_short) row.death = stopped_short;
  if (!row.rank && row.nccl == 0) unranked_.pop_back();
}

void RankTally::fill(Report& report) const {
  std::map<std::int64_t, RankRow> ranks = ranks_;
  std::optional<std::int64_t> world_size = world_size_;
  for (const Launcher& launcher : launchers_) {
    // Around torchrun, a launcher's rank counts hosts, and says nothing of the ranks inside.
    if (world_size_ && launcher.world_size != world_size_) continue;
    world_size = launcher.world_size;
    RankRow& row =
        ranks.try_emplace(launcher.rank, RankRow{launcher.rank, launcher.host}).first->second;
    const bool unexplained = row.death.empty() || row.death == stopped_short;
    if (row.host == launcher.host && unexplained && !launcher.death.empty())
      row.death = launcher.death;
  }
  for (const auto& [rank, row] : ranks) report.ranks.push_back(row);
  report.ranks.insert(report.ranks.end(), unranked_.begin(), unranked_.end());
  for (std::int64_t rank = 0; rank < world_size.value_or(0); ++rank) {
    if (!ranks.contains(rank)) report.missing_ranks.push_back(rank);
  }
}

}  // namespace warpsight::analysis
