#include "live/recent_profiles.hpp"

#include "base/host.hpp"
#include "export/pprof.hpp"
#include "views/places.hpp"

namespace warpsight::live {

void RecentProfiles::follow(const Latest& latest) {
  const Clock::time_point now = Clock::now();
  while (!growths_.empty() && now - growths_.front().time > std::chrono::minutes(10))
    growths_.pop_front();
  std::map<std::string, Job> followed;
  for (const auto& [id, state] : latest.jobs) {
    Job& job = followed[id] = std::move(jobs_[id]);
    if (std::exchange(job.state, state) == state) continue;
    Times totals;
    for (const RankState& rank : state->ranks) {
      for (const report::LineRow& line : rank.report.lines)
        totals[{Side::gpu, line}] += (line.total_kernel_time + line.copy_time).count();
      for (const report::ThreadRow& thread : rank.report.threads) {
        for (const auto& line : thread.lines) totals[{Side::host, line.place}] += line.running;
      }
    }
    Growth growth{now, state->labels};
    growth.labels["job_id"] = id;
    // A sampled job's estimate can fall, and then has to pass its old height again.
    for (const auto& [key, total] : totals) {
      std::uint64_t& before = job.totals[key];
      if (total > before) growth.times[key] = total - std::exchange(before, total);
    }
    // What jobs had done before `serve` began is not recent.
    if (has_begun_ && !growth.times.empty()) growths_.push_back(std::move(growth));
  }
  jobs_ = std::move(followed);
  has_begun_ = latest.jobs_listed;
}

std::string RecentProfiles::profile(Side side, std::chrono::seconds span) const {
  const Clock::time_point since = Clock::now() - span;
  std::map<std::pair<JobLabels, Place>, std::uint64_t> sums;
  for (const Growth& growth : growths_) {
    for (const auto& [key, time] : growth.times) {
      if (growth.time > since && key.first == side) sums[{growth.labels, key.second}] += time;
    }
  }
  exports::Pprof profile({{side == Side::gpu ? "gpu_time" : "host_time", "nanoseconds"}}, 0);
  const std::int64_t length = std::chrono::nanoseconds(span).count();
  profile.set_period(now_ns() - length, length);
  for (const auto& [key, time] : sums) {
    const auto& [labels, place] = key;
    // Viewers merge a function's lines, so each line is a frame of its own below it.
    const Place line{place.file, place.line, place.file ? views::short_place(place) : "(no line)"};
    const Place job{.function = label_of(labels, "command").value_or(labels.at("job_id"))};
    std::vector<std::uint64_t> stack{profile.location(line)};
    if (place.function) stack.push_back(profile.location(place));
    stack.push_back(profile.location(job));
    profile.add_sample(stack, {time}, labels);
  }
  return profile.bytes();
}

}  // namespace warpsight::live
