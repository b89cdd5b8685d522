#include "timeline/busy_curve.hpp"

#include <algorithm>

namespace warpsight::timeline {
namespace {

constexpr std::int64_t max_stretches = 2048;

}  // namespace

void BusyCurve::settle(std::int64_t time) {
  const auto later = std::partition(pending_.begin(), pending_.end(),
                                    [time](const auto& kernel) { return kernel.first < time; });
  std::sort(pending_.begin(), later);
  std::for_each(pending_.begin(), later, [&](auto kernel) { cover(kernel.first, kernel.second); });
  pending_.erase(pending_.begin(), later);
}

void BusyCurve::cover(std::int64_t start, std::int64_t end) {
  if (busy_.empty()) origin_ = covered_until_ = start;
  if (end <= covered_until_) return;
  std::int64_t from = std::max(start, covered_until_) - origin_;
  const std::int64_t until = end - origin_;
  covered_until_ = end;
  for (; until / width_ >= max_stretches; width_ *= 2) {
    std::vector<std::int64_t> wider((busy_.size() + 1) / 2);
    for (std::size_t index = 0; index < busy_.size(); ++index) wider[index / 2] += busy_[index];
    busy_ = std::move(wider);
  }
  busy_.resize(until / width_ + 1);
  while (from < until) {
    const std::int64_t length = std::min(until - from, width_ - from % width_);
    busy_[from / width_] += length;
    from += length;
  }
}

std::vector<std::array<std::int64_t, 3>> BusyCurve::points() const {
  std::vector<std::array<std::int64_t, 3>> points;
  std::int64_t time = origin_;
  for (const std::int64_t busy : busy_) {
    const std::int64_t length = std::min(width_, covered_until_ - time);
    if (length == 0) break;
    const auto percent =
        static_cast<std::int64_t>(100 * static_cast<double>(busy) / static_cast<double>(length));
    if (points.empty() || points.back()[1] != percent) points.push_back({time, percent, percent});
    time += length;
  }
  if (!points.empty()) points.push_back({covered_until_, 0, 0});
  return points;
}

}  // namespace warpsight::timeline
