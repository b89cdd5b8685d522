// The statistics of one kind of step, in bounded memory, whether the GPU or the host timed it.
//
// Each step brings a Detail that says where its time went, and those add up to a Sum. The first
// steps are kept whole, since the warm-up is known only at the end, and so are the slowest and a
// sample of the tail.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "report/distribution.hpp"
#include "report/spread.hpp"
#include "report/steps.hpp"
#include "report/steps/tail_sample.hpp"

namespace warpsight::report {

struct StepTime {
  std::uint64_t number = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
  /// Without pauses in the recording, stops, and waits for work.
  std::uint64_t duration = 0;
  std::uint64_t communicating = 0;
  std::uint64_t compiling = 0;
  StepSize size;
};

template <class Detail, class Sum>
class StepStatistics {
 public:
  struct Step : StepTime {
    Detail detail;
  };
  struct Summary {
    /// Without the counts of all steps and of the warm-up, and without the slow ones.
    Steps steps;
    /// How many of the steps that were given are warm-up.
    std::size_t warm_up = 0;
    Sum measured;
    /// Slowest first.
    std::vector<const Step*> slow;
    /// Slow steps that stand for the slowest 2%, or for the slowest 10 if that is more.
    std::vector<const Step*> tail;
    /// How many steps each of those stands for.
    std::uint64_t tail_stride = 1;
  };
  enum class Start {
    steady,   // No step is warm-up.
    whole,    // Slow ones at the start are.
    partial,  // So is the first, whose start is not known.
  };

  void add(const StepTime& time, const Detail& detail) {
    constexpr std::size_t leading_steps = 64;
    constexpr std::size_t exact_durations = 65536;
    bars_.add({time.number, 1, time.start, time.duration, time.duration, time.communicating});
    last_ = time;
    total_ += time.duration;
    if (leading_.size() < leading_steps) return leading_.push_back({time, detail});
    later_.add(detail);
    later_durations_.add(time.duration);
    later_spread_.add(static_cast<double>(time.duration));
    if (later_exact_.size() < exact_durations) later_exact_.push_back(time.duration);
    const auto whole = [&] { return Step{time, detail}; };
    keep_slowest(slowest_, Steps::most_slow, time.duration, whole);
    // A rough median is enough to spare an even run the memory of a tail.
    if (std::has_single_bit(later_durations_.count())) rough_median_ = percentile(leading_, 50);
    tail_.thin_for(count());
    if (is_slow_step(time.duration, rough_median_)) tail_.offer(time.number, time.duration, whole);
  }

  [[nodiscard]] std::uint64_t count() const { return leading_.size() + later_durations_.count(); }
  [[nodiscard]] std::uint64_t total() const { return total_; }

  /// These need a step.
  [[nodiscard]] std::uint64_t last_number() const { return last_.number; }
  [[nodiscard]] std::uint64_t first_number() const { return leading_.front().number; }
  [[nodiscard]] Summary summary(Start start, std::int64_t origin) const {
    Summary result{.warm_up = count_warm_up(start), .measured = later_};
    const auto steady = std::span(leading_).subspan(result.warm_up);
    Steps& steps = result.steps;
    steps.measured = count() - result.warm_up;
    steps.first_measured = steady.front().number;
    steps.from = steady.front().start;
    steps.until = last_.end;
    steps.startup_ns = static_cast<std::uint64_t>(std::max<std::int64_t>(steps.from - origin, 0));
    steps.bars = bars_.all();
    steps.total_ns = total_;
    for (const Step& step : std::span(leading_).first(result.warm_up)) {
      steps.compiling += step.compiling;
      steps.total_ns -= step.duration;
    }
    steps.mean_ns = steps.total_ns / steps.measured;

    Spread spread = later_spread_;
    std::vector<const Step*>& slow = result.slow;
    for (const Step& step : steady) {
      result.measured.add(step.detail);
      spread.add(static_cast<double>(step.duration));
      slow.push_back(&step);
      if (tail_.draws(step.number)) result.tail.push_back(&step);
    }
    steps.deviation = spread.deviation();
    for (const Step& step : slowest_) slow.push_back(&step);
    steps.max_ns = std::ranges::max(slow, {}, &Step::duration)->duration;
    steps.median_ns = std::min(percentile(steady, 50), steps.max_ns);
    steps.p99_ns = std::min(percentile(steady, 99), steps.max_ns);
    steps.middle_half = percentile(steady, 75) - percentile(steady, 25);
    keep_slow(slow, steps.median_ns, Steps::most_slow);

    for (const Step& step : tail_.kept()) result.tail.push_back(&step);
    result.tail_stride = tail_.stride();
    keep_slow(result.tail, steps.median_ns,
              std::max<std::size_t>(steps.measured / tail_.steps_for_each / tail_.stride(),
                                    Steps::most_slow));
    return result;
  }

 private:
  static void keep_slow(std::vector<const Step*>& steps, std::uint64_t median, std::size_t most) {
    std::erase_if(steps, [&](auto* step) { return !is_slow_step(step->duration, median); });
    std::ranges::stable_sort(steps, std::greater{}, &Step::duration);
    steps.resize(std::min(steps.size(), most));
  }

  /// Of `leading` and all the later steps.
  [[nodiscard]] std::uint64_t percentile(std::span<const Step> leading, unsigned percent) const {
    if (later_durations_.count() > later_exact_.size()) {
      Distribution durations = later_durations_;
      for (const Step& step : leading) durations.add(step.duration);
      return durations.percentile(percent);
    }
    std::vector<std::uint64_t> durations = later_exact_;
    for (const Step& step : leading) durations.push_back(step.duration);
    const auto nearest = durations.begin() + (std::ssize(durations) * percent + 99) / 100 - 1;
    std::ranges::nth_element(durations, nearest);
    return *nearest;
  }

  [[nodiscard]] std::size_t count_warm_up(Start start) const {
    // torch.compile traces in the first step and records its graphs in the next two. A program that
    // goes on compiling is not warming up.
    constexpr std::size_t steps_to_compile = 3;
    if (start == Start::steady) return 0;
    const std::uint64_t median = percentile(leading_, 50);
    std::size_t warm_up = start == Start::partial ? 1 : 0;
    for (std::size_t at = 0; at < std::min<std::size_t>(leading_.size(), count() / 2); ++at) {
      const Step& step = leading_[at];
      const bool slow = is_slow_step(step.duration, median);
      const bool compiles = slow && step.compiling * 2 > step.duration - median;
      if (at >= steps_to_compile && (compiles || at > warm_up)) break;
      if (compiles || (slow && at <= warm_up)) warm_up = at + 1;
    }
    return std::min(warm_up, leading_.size() - 1);
  }

  std::vector<Step> leading_;
  // The steps after those.
  Sum later_;
  std::vector<std::uint64_t> later_exact_;
  Distribution later_durations_;
  Spread later_spread_;
  std::vector<Step> slowest_;
  TailSample<Step> tail_;
  std::uint64_t rough_median_ = 0;

  StepBars bars_;
  std::uint64_t total_ = 0;
  StepTime last_;
};

}  // namespace warpsight::report
