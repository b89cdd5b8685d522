#include "report/replay/replay.hpp"

#include <algorithm>
#include <array>

#include "base/sort_runs.hpp"

namespace warpsight::report {
namespace {

// The driver queues about so many calls.
constexpr std::uint32_t queue_depth = 1024;
constexpr std::int64_t gap_in_graph = 100;
// A node of a graph takes so much less than a trace shows of it.
constexpr std::int64_t tracing_of_node = 250;
// A shorter use of an engine fits in beside any other.
constexpr std::int64_t shortest_use_of_engine = 20'000;
// A framework takes up to this to get from the user's line to a call.
constexpr std::int64_t longest_dispatch = 20'000;
constexpr std::int64_t long_ago = std::numeric_limits<std::int64_t>::min() / 2;

std::int64_t scaled(std::int64_t time, double factor) {
  return factor == 1 ? time : static_cast<std::int64_t>(static_cast<double>(time) * factor);
}

class ReplayRun {
 public:
  ReplayRun(const WorkGraph& graph, const ChangePlan& plan, Changes changes)
      : graph_(&graph),
        plan_(&plan),
        changes_(changes),
        unrecorded_(changes.has(Change::no_recorder)),
        call_ends_(graph.calls.size()),
        works_(graph.works.size()) {
    engines_.fill(long_ago);
    for (std::uint32_t call = 0; call < graph.calls.size(); ++call) run_call(call);
  }

  [[nodiscard]] std::int64_t end_of(std::uint32_t work) const { return works_[work].end; }

 private:
  struct Outcome {
    std::int64_t start = 0;
    std::int64_t end = 0;
    /// When what waits for it may go on.
    std::int64_t passed = 0;
  };

  [[nodiscard]] Effect effect_on(Changes applying) const {
    Effect effect;
    (applying & changes_).for_each([&](Change change) { effect.join(effect_of(change)); });
    return effect;
  }

  // A helper in the background is as far ahead as it can be, and holds the host up only if it has
  // more to do than a step takes.
  std::int64_t pass_stretch(std::int64_t time, const ChangePlan::Stretch& stretch,
                            std::int64_t began) {
    const Changes applying = stretch.changes & changes_;
    if (applying.empty()) return time + stretch.time;
    float left = 1;
    applying.for_each(
        [&](Change change) { left = std::min(left, effect_of(change).in_background); });
    if (left == 0) return time;
    // Workers that fall behind are busy for the whole step, and not only while they are waited for.
    const std::int64_t latest = std::exchange(latest_in_background_, began).value_or(began);
    background_ = std::max(background_.value_or(time), time - lead_of_background * stretch.time);
    *background_ +=
        scaled(applying.has(Change::more_workers) ? began - latest : stretch.time, left);
    return std::max(time, *background_ - scaled(stretch.time, left));
  }

  std::int64_t start_of(std::uint32_t number, const Effect& effect) {
    const WorkGraph::Call& call = graph_->calls[number];
    const ChangePlan::Call& planned = plan_->calls[number];
    if (call.before == WorkGraph::none) return call.start;
    std::int64_t time = call_ends_[call.before];
    std::int64_t launching = call.start - graph_->calls[call.before].end;
    for (const ChangePlan::Stretch& stretch : plan_->stretches_before(number)) {
      launching -= stretch.time;
      time = pass_stretch(time, stretch, call.start);
    }
    if (unrecorded_) launching -= planned.recorder_before;
    const std::int64_t own =
        effect.spares_host ? std::min(launching, longest_dispatch + planned.preparing) : launching;
    time += launching - own + scaled(own, effect.launch);
    if (call.own_before != WorkGraph::none && graph_->calls[call.own_before].end <= call.start)
      time = std::max(time, call_ends_[call.own_before]);
    if (number < queue_depth) return time;
    const WorkGraph::Call& queued = graph_->calls[number - queue_depth];
    const bool needs_room =
        queued.first_work < queued.end_work && graph_->works[queued.first_work].end <= call.start;
    return needs_room ? std::max(time, works_[queued.first_work].passed) : time;
  }

  void run_call(std::uint32_t number) {
    const WorkGraph::Call& call = graph_->calls[number];
    const ChangePlan::Call& planned = plan_->calls[number];
    if (call.is_unseen) {
      for (std::uint32_t work = call.first_work; work < call.end_work; ++work)
        run_work(work, std::nullopt);
      return;
    }
    const Effect effect = effect_on(planned.changes);
    const bool is_mended = effect.blocking != Effect::Blocking::as_before;
    const std::int64_t start = start_of(number, effect);
    const std::int64_t length = call.end - call.start;
    const std::int64_t own =
        call.holder != WorkGraph::none || is_mended ? std::min(length, usual_call) : length;
    const std::int64_t left =
        scaled(std::max<std::int64_t>(own - (unrecorded_ ? planned.recorder_within : 0), 0),
               effect.launch);
    for (std::uint32_t work = call.first_work; work < call.end_work; ++work) {
      const std::int64_t offset = graph_->works[work].ready - call.start;
      run_work(work, start + (left == own ? offset : std::min(offset, left)));
    }
    std::int64_t& end = call_ends_[number] = start + left;
    if (is_mended && (effect.blocking == Effect::Blocking::never || !planned.is_download)) return;
    for (std::uint32_t at = call.first_link; at < call.end_link; ++at) {
      const auto [work, kind] = graph_->links[at];
      const std::int64_t wake = call.end - graph_->works[work].end;
      const std::int64_t passed = works_[work].passed;
      end = std::max(end, at != call.holder || is_mended ? passed + std::min(wake, usual_call)
                          : kind == WorkGraph::Link::Kind::full_queue
                              ? passed + wake
                              : std::max(passed, start) + wake);
    }
  }

  [[nodiscard]] std::int64_t lag_after(const WorkGraph::Work& work, std::uint32_t link,
                                       const Effect& effect) const {
    const std::uint32_t number = graph_->links[link].work;
    const WorkGraph::Work& ahead = graph_->works[number];
    std::int64_t lag = work.start - ahead.end;
    if (lag < 0) {
      const Outcome& outcome = works_[number];
      return scaled(lag,
                    static_cast<double>(outcome.passed - outcome.start) /
                        static_cast<double>(std::max<std::int64_t>(ahead.end - ahead.start, 1)));
    }
    if (link != work.holder || effect.has_own_part) lag = std::min(lag, usual_kernel_gap);
    if (unrecorded_) lag -= std::min(lag / 2, plan_->recorder_between_kernels);
    if (effect.launch == 0) lag = std::min(lag, gap_in_graph);
    return effect.work < 1 ? scaled(lag, effect.launch) : lag;
  }

  void run_work(std::uint32_t number, std::optional<std::int64_t> ready) {
    using Kind = WorkGraph::Link::Kind;
    const WorkGraph::Work& work = graph_->works[number];
    const ChangePlan::Work& planned = plan_->works[number];
    const Effect effect = effect_on(planned.changes);
    const bool frees_streams = changes_.has(Change::own_streams);
    const bool changes_stream = frees_streams && planned.changes.has(Change::own_streams);

    std::int64_t start = long_ago;
    if (ready) {
      const bool keeps_lag = work.holder == WorkGraph::none && effect.launch == 1 &&
                             effect.blocking == Effect::Blocking::as_before;
      const std::int64_t lag = work.start - work.ready;
      start = *ready + (keeps_lag ? lag : std::min(lag, usual_launch_latency));
    } else if (work.holder == WorkGraph::none) {
      start = work.start + shift_;
    }
    for (std::uint32_t at = work.first_link; at < work.end_link; ++at) {
      const auto [ahead, kind] = graph_->links[at];
      if (ready && frees_streams &&
          (changes_stream || kind == Kind::null_stream || kind == Kind::inferred))
        continue;
      start = std::max(start, works_[ahead].passed + lag_after(work, at, effect));
    }
    // It joins the stream of the work that was launched before it.
    if (changes_stream && number > 0) start = std::max(start, works_[number - 1].passed);

    const float left = std::min(effect.work * planned.resistance, 1.0F);
    std::int64_t length =
        scaled(work.end - work.start, left * (effect.has_own_part ? planned.own_part : 1));
    if ((planned.changes & changes_).has(Change::graph) || (unrecorded_ && planned.is_traced_node))
      length -= std::min(length / 2, tracing_of_node);
    std::int64_t end = start + length;
    // What did not overlap before may not have room to.
    if (const std::int64_t use = scaled(length, planned.fill);
        effect.runs_beside || (frees_streams && use >= shortest_use_of_engine)) {
      std::int64_t& engine = engines_.at(model::index_of(planned.engine));
      engine = std::max(engine, start) + use;
      end = std::max(end, engine);
    }
    works_[number] = {start, end, effect.runs_beside ? start : end};
    shift_ = works_[number].passed - work.end;
  }

  /// In stretches like the one at hand.
  static constexpr std::int64_t lead_of_background = 8;

  const WorkGraph* graph_;
  const ChangePlan* plan_;
  Changes changes_;
  bool unrecorded_;
  std::vector<std::int64_t> call_ends_;
  std::vector<Outcome> works_;
  std::array<std::int64_t, model::index_of(ChangePlan::Engine::other) + 1> engines_{};
  std::optional<std::int64_t> background_;
  std::optional<std::int64_t> latest_in_background_;
  std::int64_t shift_ = 0;
};

}  // namespace

Replay::Replay(WorkGraph graph, ChangePlan plan)
    : graph_(std::move(graph)), plan_(std::move(plan)) {
  std::vector<std::pair<std::int64_t, std::uint32_t>> ends;
  ends.reserve(graph_.works.size());
  for (const WorkGraph::Work& work : graph_.works) ends.emplace_back(work.end, ends.size());
  sort_runs(ends);
  for (const auto& [end, work] : ends) {
    ends_.push_back(end);
    by_end_.push_back(work);
  }
}

Replay::Times Replay::run(Changes changes) const {
  const ReplayRun outcome(graph_, plan_, changes);
  Times times;
  times.measured_ = &ends_;
  times.replayed_.reserve(by_end_.size());
  std::int64_t latest = long_ago;
  for (const std::uint32_t work : by_end_)
    times.replayed_.push_back(latest = std::max(latest, outcome.end_of(work)));
  return times;
}

// Times count from the first work's end, since a double has too few digits for a clock's.
double Replay::Times::at(std::int64_t time) const {
  const std::vector<std::int64_t>& ends = *measured_;
  if (ends.empty()) return static_cast<double>(time);
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(ends, time) - ends.begin());
  const std::size_t last = next == 0 ? 0 : next - 1;
  double pace = 1;
  if (next > 0 && next < ends.size())
    pace = static_cast<double>(replayed_[next] - replayed_[last]) /
           static_cast<double>(ends[next] - ends[last]);
  return static_cast<double>(replayed_[last] - replayed_.front()) +
         pace * static_cast<double>(time - ends[last]);
}

}  // namespace warpsight::report
