#include "report/forecast.hpp"

#include <algorithm>

#include "report/replay/effects.hpp"
#include "report/replay/replayed_steps.hpp"

namespace warpsight::report {

Forecast::Forecast(std::shared_ptr<const ReplayedSteps> steps,
                   const std::map<Waste, std::uint64_t>& losses, std::uint64_t kernels,
                   std::uint64_t total)
    : steps_(std::move(steps)), total_(total) {
  if (!steps_) return;
  scale_ = kernels > 0 && steps_->kernels > 0
               ? static_cast<double>(kernels) / static_cast<double>(steps_->kernels)
               : static_cast<double>(total) / std::max(steps_->measured, 1.0);
  // No replay can change what happens within a kernel.
  scales_ = {{Waste::page_migration, 0}, {Waste::register_spills, 0}};
  for (const auto& [waste, loss] : losses) {
    const auto replayed = steps_->losses.find(waste);
    const double scale = replayed == steps_->losses.end() || replayed->second == 0
                             ? 0
                             : static_cast<double>(loss) / static_cast<double>(replayed->second);
    scales_.emplace(waste, scale <= 4 * scale_ ? scale : 0);
  }
}

std::optional<std::uint64_t> Forecast::recording() const {
  if (!steps_ || !steps_->knows_recorder()) return std::nullopt;
  const double share = 1 - steps_->time_with({}) / std::max(steps_->measured, 1.0);
  // A host that is slower now and then is so in the recorder too, but a rare long stall is not.
  const double like_replayed =
      std::min(1.25 * steps_->measured * scale_, static_cast<double>(total_));
  return static_cast<std::uint64_t>(std::max(share, 0.0) * like_replayed);
}

std::uint64_t Forecast::saving(std::span<const Remedy> remedies) const {
  const auto replayed = [&](Changes changes) {
    return steps_ ? steps_->time_with({}) - steps_->time_with(changes) : 0;
  };
  Changes all;
  double saved = 0;
  for (const auto& [change, waste, loss] : remedies) {
    if (all.has(change)) continue;
    all.add(change);
    const double scale = scale_of(waste);
    const double alone = replayed(Changes(change));
    // Each is weighed by how much of its cause the replayed steps have. What they lack of it can
    // save no more than its own time.
    const auto lost = static_cast<double>(loss);
    if (scale == 0) {
      saved += lost * effect_of(change).saved_without_replay() - alone * scale_;
    } else {
      saved += (scale > scale_ ? std::min(alone, lost / scale) : alone) * (scale - scale_);
    }
  }
  saved += replayed(all) * scale_;
  const auto most = static_cast<double>(total_ - recording().value_or(0));
  return static_cast<std::uint64_t>(std::clamp(saved, 0.0, 0.999 * most));
}

const Habits& Forecast::habits() const {
  static const Habits unknown;
  return steps_ ? steps_->habits : unknown;
}

const Overlap* Forecast::overlap() const { return steps_ ? &steps_->overlap : nullptr; }

std::pair<double, double> Forecast::check() const {
  return steps_ ? std::pair(steps_->measured, steps_->time_as_recorded()) : std::pair(0.0, 0.0);
}

}  // namespace warpsight::report
