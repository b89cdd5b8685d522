#include "analysis/overview.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/aggregator.hpp"
#include "base/kernel_names.hpp"
#include "base/text.hpp"

namespace warpsight::analysis {
namespace {

constexpr std::size_t max_tracks = 300;
constexpr std::size_t max_series = 48;
constexpr std::size_t max_points = 600;
constexpr std::uint32_t max_shown_depth = 6;

using Span = Overview::Span;
using Point = std::array<std::int64_t, 3>;

void merge_spans(std::vector<Span>& spans, std::int64_t resolution) {
  const auto by_start = [](const Span& a, const Span& b) { return a.start < b.start; };
  if (!std::is_sorted(spans.begin(), spans.end(), by_start))
    std::sort(spans.begin(), spans.end(), by_start);
  if (resolution == 0 || spans.empty()) return;
  auto kept = spans.begin();
  for (auto next = kept + 1; next != spans.end(); ++next) {
    if (next->start / resolution != kept->start / resolution) {
      *++kept = *next;
      continue;
    }
    kept->end = std::max(kept->end, next->end);
    kept->busy += next->busy;
    kept->count += next->count;
    if (next->longest > kept->longest)
      std::tie(kept->longest, kept->label) = std::pair(next->longest, next->label);
  }
  spans.erase(kept + 1, spans.end());
}

struct GrowingSeries {
  void add(std::int64_t time, std::int64_t value) {
    if (value >= 0) add({time, value, value});
    while (points.size() > max_points) {
      step *= 2;
      for (const Point& point : std::exchange(points, {})) add(point);
    }
  }
  void add(const Point& point) {
    if (points.empty() || point[0] / step > points.back()[0] / step) return points.push_back(point);
    points.back() = {points.back()[0], std::max(points.back()[1], point[1]), point[2]};
  }

  model::ProcessId process{};
  std::vector<Point> points;
  std::int64_t step = 1;
  std::uint64_t level = 0;
};

class OverviewBuilder : public Aggregator {
 public:
  explicit OverviewBuilder(model::Dictionary& dictionary)
      : Aggregator(dictionary, Depth::with_findings), dictionary_(&dictionary) {}

  void begin_process(model::ProcessId id, const model::Process& process) override {
    Aggregator::begin_process(id, process);
    if (process.launcher) return;
    owners_[id] =
        fmt::format("{}{}pid {}", process.host, process.host.empty() ? "" : " ", process.pid);
  }

  void consume(model::ProcessId id, const model::Batch& batch) override {
    Aggregator::consume(id, batch);
    using enum Overview::Kind;
    for (const model::Kernel& work : batch.kernels)
      add_work(id, work, label(kernel, model::index_of(work.name)));
    for (const model::Copy& work : batch.copies)
      add_work(id, work, label(transfer, model::index_of(work.direction)));
    for (const model::Memset& work : batch.memsets)
      add_work(id, work, label(transfer, no_direction));
    for (const model::Range& one : batch.ranges) add_range(id, one);
    for (const model::MemoryChange& change : batch.memory) {
      if (change.kind != model::MemoryKind::device || change.device == model::no_id) continue;
      if (GrowingSeries* held = series(id, change.device, allocated)) {
        held->level += static_cast<std::uint64_t>(change.bytes);
        held->add(change.time, static_cast<std::int64_t>(held->level));
      }
    }
    for (const model::Sample& sample : batch.samples) {
      for (const auto& [kind, value] :
           {std::pair(memory_in_use, sample.memory_used),
            std::pair(utilization, sample.utilization), std::pair(power, sample.milliwatts)}) {
        if (GrowingSeries* line = series(id, sample.device, kind)) line->add(sample.time, value);
      }
    }
    for (const model::Note& note : batch.notes) {
      if (note.kind == model::NoteKind::rank && owners_.contains(id))
        owners_[id] = fmt::format("rank {}", note.value);
    }
    if (new_spans_ < max_overview_spans) return;
    result_.coarsen(max_overview_spans);
    new_spans_ = 0;
  }

  Overview finish() {
    result_.report = report();
    name_labels();
    std::vector<Overview::Track> sorted;
    for (const auto& [key, position] : tracks_) {
      const auto [process, is_gpu, first, second] = key;
      Overview::Track& track = sorted.emplace_back(std::move(result_.tracks[position]));
      track.name = owner(process) + (is_gpu ? fmt::format("{} stream {}", gpu_name(first), second)
                                     : second == 0 ? fmt::format("Ranges, thread {}", first)
                                                   : fmt::format("nested {}", second));
      const std::int64_t origin = origin_of(process);
      for (Span& span : track.spans) {
        span.start -= origin;
        if (span.end == model::end_of_time) span.busy = result_.report.run.duration - span.start;
        span.end = std::min(span.end - origin, result_.report.run.duration);
      }
    }
    result_.tracks = std::move(sorted);
    result_.coarsen(max_overview_spans);
    add_series();
    return std::move(result_);
  }

 private:
  enum SeriesKind { allocated, memory_in_use, utilization, power };
  static constexpr std::size_t no_direction = 256;
  /// The process, whether it is a GPU's, and then GPU and stream, or thread and depth.
  using TrackKey = std::tuple<model::ProcessId, bool, std::uint32_t, std::uint32_t>;

  std::uint32_t label(Overview::Kind kind, std::size_t id) {
    return labels_.try_emplace(id << 2U | model::index_of(kind), labels_.size()).first->second;
  }

  void add_span(const TrackKey& key, const Span& span) {
    auto track = tracks_.find(key);
    if (track == tracks_.end() && tracks_.size() == max_tracks) {
      result_.tracks_left_out = true;
      return;
    }
    if (track == tracks_.end()) {
      track = tracks_.emplace(key, tracks_.size()).first;
      result_.tracks.emplace_back();
    }
    result_.tracks[track->second].spans.push_back(span);
    ++new_spans_;
  }

  void add_work(model::ProcessId id, const model::GpuWork& work, std::uint32_t label) {
    if (!work.timed()) return;
    add_span({id, true, device_of(id, work.device).index(), work.stream},
             {work.start, work.end(), static_cast<std::uint64_t>(work.duration), 1, work.duration,
              label});
  }

  void add_range(model::ProcessId id, const model::Range& range) {
    if (range.mark || range.path == model::PathId::none) return;
    const std::vector<model::PathNode> nodes = dictionary_->nodes(range.path);
    if (nodes.size() > max_shown_depth) {
      result_.tracks_left_out = true;
      return;
    }
    const std::int64_t duration = std::max<std::int64_t>(range.duration, 0);
    add_span({id, false, range.thread, nodes.size() - 1},
             {range.start, range.duration < 0 ? model::end_of_time : range.start + duration,
              static_cast<std::uint64_t>(duration), 1, duration,
              label(Overview::Kind::range, model::index_of(nodes.back().name))});
  }

  // Each launcher on a host samples every GPU, and one's samples are enough.
  GrowingSeries* series(model::ProcessId id, std::uint32_t device, SeriesKind kind) {
    const std::tuple key(device_of(id, device).index(), kind,
                         kind == allocated ? id : model::ProcessId{});
    if (series_.size() >= 8 * max_series && !series_.contains(key)) return nullptr;
    GrowingSeries& line = series_.try_emplace(key, GrowingSeries{id}).first->second;
    return line.process == id ? &line : nullptr;
  }

  [[nodiscard]] std::string owner(model::ProcessId id) const {
    return owners_.size() > 1 && owners_.contains(id) ? owners_.at(id) + ": " : "";
  }

  [[nodiscard]] std::string gpu_name(std::uint32_t index) const {
    return gpu_label(devices()[index].shown_id());
  }

  void name_labels() {
    constexpr std::array transfers{"Copy", "Copy to device", "Copy from device",
                                   "Copy within device", "Copy to or from a peer"};
    result_.labels.resize(labels_.size());
    for (const auto& [key, position] : labels_) {
      const auto kind = static_cast<Overview::Kind>(key & 3U);
      const std::size_t id = key >> 2U;
      result_.labels[position] = {
          kind, kind == Overview::Kind::kernel  ? full_kernel_name(*dictionary_, model::NameId(id))
                : kind == Overview::Kind::range ? std::string(dictionary_->text(model::NameId(id)))
                : id == no_direction            ? "Memset"
                                                : transfers.at(id < transfers.size() ? id : 0)};
    }
  }

  void add_series() {
    constexpr std::array<std::pair<const char*, const char*>, 4> kinds{{{"allocated", "bytes"},
                                                                        {"memory in use", "bytes"},
                                                                        {"utilisation", "percent"},
                                                                        {"power", "milliwatts"}}};
    const auto& gpus = result_.report.devices;
    const bool one_host = gpus.empty() || gpus.front().host == gpus.back().host;
    for (auto& [key, line] : series_) {
      const auto [device, kind, process] = key;
      if (line.points.empty() || !devices()[device].used()) continue;
      if (result_.series.size() == max_series) {
        result_.tracks_left_out = true;
        return;
      }
      for (Point& point : line.points) point[0] -= origin_of(line.process);
      const std::string prefix = kind == allocated ? owner(process)
                                 : one_host ? ""
                                            : devices()[device].row().host.value_or("") + ": ";
      result_.series.push_back({fmt::format("{}{} {}", prefix, gpu_name(device), kinds[kind].first),
                                kinds[kind].second, std::move(line.points)});
    }
  }

  model::Dictionary* dictionary_;
  Overview result_;
  std::map<TrackKey, std::size_t> tracks_;
  std::unordered_map<std::size_t, std::uint32_t> labels_;
  std::map<std::tuple<std::uint32_t, SeriesKind, model::ProcessId>, GrowingSeries> series_;
  std::map<model::ProcessId, std::string> owners_;
  std::size_t new_spans_ = 0;
};

}  // namespace

void Overview::coarsen(std::size_t spans) {
  for (;; resolution = std::max<std::int64_t>(2 * resolution, 1024)) {
    std::size_t left = 0;
    for (Track& track : tracks) {
      merge_spans(track.spans, resolution);
      left += track.spans.size();
    }
    if (left <= std::max(spans, 2 * tracks.size()) || resolution > model::end_of_time / 4) return;
  }
}

Overview overview_of(const model::Source& source) {
  model::Dictionary dictionary;
  OverviewBuilder builder(dictionary);
  model::ReadContext context{dictionary};
  source.read(context, builder);
  return builder.finish();
}

}  // namespace warpsight::analysis
