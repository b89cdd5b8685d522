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

// The latest step may still be under way, and move to another bucket at the next reading.
// Prometheus would take any count that falls for a restart.
void keep_histograms_rising(const RankState& before, RankState& now) {
  for (report::DeviceRow& gpu : now.report.devices) {
    const auto same = std::ranges::find(before.report.devices, gpu.gpu, &report::DeviceRow::gpu);
    if (same == before.report.devices.end()) continue;
    for (const report::KindRow* earlier : before.kinds_on(*same)) {
      for (report::KindRow& kind : gpu.kinds) {
        if (kind.name == earlier->name && kind.place == earlier->place)
          kind.histogram.raise_to(earlier->histogram);
      }
    }
  }
}

}  // namespace

std::optional<RankState::Memory> RankState::memory_on(resolve::GpuId gpu) const {
  std::optional<Memory> sum;
  for (const report::HeapRow& heap : report.tensors) {
    if (heap.gpu != gpu || !heap.running) continue;
    if (!sum) sum.emplace();
    sum->allocated += heap.allocated;
    if (heap.reserved) sum->reserved = sum->reserved.value_or(0) + *heap.reserved;
    if (heap.leaks) sum->leak_per_step += heap.bytes_per_step();
  }
  return sum;
}

std::vector<const report::KindRow*> RankState::kinds_on(const report::DeviceRow& gpu) const {
  constexpr std::size_t most_kinds = 4;
  if (report.has_only_windows()) return {};
  std::vector<const report::KindRow*> kinds = report::distinct_kinds(gpu.kinds);
  kinds.resize(std::min(kinds.size(), most_kinds));
  return kinds;
}

FollowedJob::FollowedJob(const std::filesystem::path& capture, std::optional<std::string> only_host)
    : name_(capture.extension() == ".warpsight" ? capture.stem() : capture.filename()),
      follower_(capture, std::move(only_host), dictionary_) {
  resolver_.add(*this);
}

bool FollowedJob::poll(std::chrono::steady_clock::time_point deadline) {
  const bool missed_some = !unreadable().empty();
  const bool caught_up = follower_.poll(resolver_, deadline);
  if (state_ && missed_some == unreadable().empty()) changed_ = true;
  return caught_up;
}

FollowedJob::Rank& FollowedJob::rank_of(const resolve::Process& process) {
  return ranks_.try_emplace(process.rank, resolver_).first->second;
}

void FollowedJob::take(const resolve::Events& events) {
  if (dictionary_.bytes() > max_followed_name_bytes) {
    fail(ErrorKind::bad_input,
         "{} has over 64 MiB of names, so it is no longer followed. Use `warpsight report`.",
         name_);
  }
  const resolve::Process& process = *events.process;
  changed_ = true;
  running_.insert(process.id);
  for (const model::Sample& sample : events.batch->samples) {
    if (sample.utilization >= 0)
      utilization_[process.gpu(sample.device)] = static_cast<double>(sample.utilization);
  }
  if (process.launcher) {
    // Its samples show whether sampled work that nothing waited for has ended.
    for (auto& [number, rank] : ranks_) {
      if (rank.is_sampled) rank.totals.take(events);
    }
    return follow_clock(events.batch->samples);
  }
  Rank& rank = rank_of(process);
  rank.totals.take(events);
  rank.pids[process.id] = process.pid;
  rank.is_sampled = rank.is_sampled || process.is_sampled;
  for (const resolve::Kernel& kernel : events.kernels) {
    if (kernel->timed()) rank.last_kernel = std::max(rank.last_kernel.value_or(0), kernel->end());
  }
  if (!events.batch->launches.empty()) rank.site = events.batch->launches.back().site;
}

// A job's clock is steady, so it is far from ours if the wall clock has stepped since it began.
void FollowedJob::follow_clock(std::span<const model::Sample> samples) {
  constexpr std::int64_t longest_delay = 10'000'000'000;
  if (samples.empty()) return;
  const std::int64_t lead = now_ns() - samples.back().time;
  clock_lead_ = std::abs(lead) > longest_delay ? lead : 0;
}

void FollowedJob::settle(const resolve::Process& process, std::int64_t time) {
  if (!process.launcher) rank_of(process).totals.settle(process, time);
}

void FollowedJob::end_process(const resolve::Process& process) {
  changed_ = true;
  running_.erase(process.id);
  if (process.launcher) {
    clock_lead_ = 0;  // Its last sample may be of any age.
    return;
  }
  rank_of(process).totals.end_process(process);
  rank_of(process).pids.erase(process.id);
}

RankState FollowedJob::state_of(const Rank& rank) const {
  // A segment that cannot be opened may be any rank's.
  RankState state{.report = rank.totals.figures(), .damaged = !unreadable().empty()};
  for (const auto& [id, pid] : rank.pids) state.pids.push_back(pid);
  if (!state.pids.empty() && !state.report.has_only_windows()) {
    state.range = range_names(dictionary_, rank.site);
    if (rank.last_kernel) state.last_kernel = *rank.last_kernel + clock_lead_;
  }
  keep_longest(state.report.kernels, &report::KernelRow::total);
  std::erase_if(state.report.ranges, [](const auto& range) { return range.kernels == 0; });
  keep_longest(state.report.ranges, &report::RangeRow::kernel_time);
  for (report::DeviceRow& row : state.report.devices)
    row.metrics.current_utilization = utilization_[row.gpu];
  return state;
}

std::shared_ptr<const JobState> FollowedJob::state() {
  if (!std::exchange(changed_, false)) return state_;
  std::map<std::optional<std::int64_t>, RankState> ranks;
  for (const auto& [number, rank] : ranks_) (ranks[number] = state_of(rank)).rank = number;
  for (const model::Gap& gap : resolver_.coverage().gaps) {
    const auto rank = ranks.find(gap.rank);
    if (rank == ranks.end()) continue;
    if (gap.kind == model::GapKind::dropped_kernels) rank->second.dropped_kernels += gap.count;
    if (!gap.file.empty()) rank->second.damaged = true;
  }
  if (state_) {
    for (const RankState& before : state_->ranks)
      keep_histograms_rising(before, ranks.at(before.rank));
  }
  const resolve::Run run = resolver_.run();
  JobState state{run.job_id.value_or(name_), run.program, !running_.empty()};
  state.labels = run.labels;
  std::vector<report::Whereabouts> everyone;
  for (auto& [number, rank] : ranks) {
    std::ranges::move(std::exchange(rank.report.whereabouts, {}), std::back_inserter(everyone));
    state.ranks.push_back(std::move(rank));
  }
  const auto stepping = std::ranges::find_if(
      state.ranks, [](const RankState& rank) { return rank.report.run_steps() != nullptr; });
  if (state.running)
    state.hang = report::find_hang(
        everyone, stepping != state.ranks.end() ? stepping->report.run_steps() : nullptr);
  return state_ = std::make_shared<const JobState>(std::move(state));
}

}  // namespace warpsight::live
