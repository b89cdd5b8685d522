#include "export/track_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace warpsight::exports {
namespace {

// Far more than can overlap on a GPU. It keeps a damaged trace from taking quadratic time.
constexpr std::size_t max_lanes = 1024;
constexpr std::uint32_t first_unused_pid = 1U << 22U;

}  // namespace

const model::GpuWork* work_in(const analysis::LoggedEvent& event) {
  return std::visit(
      []<class Event>(const Event& content) -> const model::GpuWork* {
        if constexpr (std::is_base_of_v<model::GpuWork, Event>) return &content;
        return nullptr;
      },
      event.event);
}

std::int64_t shown_duration(const analysis::EventLog& log, const analysis::LoggedEvent& event) {
  if (event.duration >= 0 || !std::holds_alternative<model::Range>(event.event))
    return event.duration;
  return std::max<std::int64_t>(log.report.run.duration - event.start, 0);
}

std::string copy_name(const model::Copy& copy) {
  const char* host = copy.pageable ? "Pageable" : "Pinned";
  switch (copy.direction) {
    case model::Direction::to_device:
      return fmt::format("Memcpy HtoD ({} -> Device)", host);
    case model::Direction::from_device:
      return fmt::format("Memcpy DtoH (Device -> {})", host);
    case model::Direction::on_device:
      return "Memcpy DtoD (Device -> Device)";
    case model::Direction::peer:
      return "Memcpy PtoP (Device -> Device)";
    default:
      return "Memcpy";
  }
}

TrackLayout::TrackLayout(const analysis::EventLog& log, std::function<void(const Track&)> on_new)
    : log_(&log), on_new_(std::move(on_new)) {
  std::set<std::uint32_t> taken{0};
  for (const analysis::LoggedProcess& process : log.processes) {
    const bool free = process.pid < first_unused_pid && taken.insert(process.pid).second;
    pids_.push_back(free ? process.pid : first_unused_pid + pids_.size());
  }
}

std::string TrackLayout::process_name(std::uint32_t process) const {
  const analysis::LoggedProcess& known = log_->processes[process];
  std::string name = known.launcher ? "GPU samples"
                     : known.rank   ? fmt::format("Rank {}", *known.rank)
                                    : valid_utf8(log_->report.run.program.value_or("Process"));
  return known.host.empty() ? name : fmt::format("{} on {}", name, known.host);
}

std::string TrackLayout::gpu_name(std::uint32_t device) const {
  return analysis::gpu_label(log_->devices.at(device).metrics.device_id);
}

const Track& TrackLayout::track_of(const analysis::LoggedEvent& event) {
  const model::GpuWork* work = work_in(event);
  const Kind kind = work != nullptr                                            ? Kind::stream
                    : std::holds_alternative<model::MemoryChange>(event.event) ? Kind::memory
                                                                               : Kind::thread;
  const std::uint32_t id = work != nullptr ? work->stream : event.thread;
  auto& lanes = lanes_[{event.process, kind, kind == Kind::thread ? 0 : event.device, id}];
  const std::int64_t duration = shown_duration(*log_, event);
  const std::int64_t end = event.start + duration;
  auto lane = std::find_if(lanes.begin(), lanes.end(), [&](Lane& candidate) {
    auto& open = candidate.open_until;
    while (!open.empty() && open.back() <= event.start) open.pop_back();
    return open.empty() || duration < 0 || (kind == Kind::thread && end <= open.back());
  });
  if (lane == lanes.end() && lanes.size() == max_lanes) return lanes.back().track;
  if (lane == lanes.end()) {
    Track track{++tracks_, event.process};
    if (kind == Kind::thread && lanes.empty()) track.thread = id;
    track.name = kind == Kind::thread   ? fmt::format("Thread {}", id)
                 : kind == Kind::stream ? fmt::format("{} stream {}", gpu_name(event.device), id)
                                        : gpu_name(event.device) + " allocations";
    if (!lanes.empty()) track.name += fmt::format(" (overlap {})", lanes.size());
    lane = lanes.insert(lanes.end(), {track});
    on_new_(track);
  }
  if (duration > 0) lane->open_until.push_back(end);
  return lane->track;
}

}  // namespace warpsight::exports
