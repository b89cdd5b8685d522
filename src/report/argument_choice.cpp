#include "report/argument_choice.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "report/spread.hpp"

namespace warpsight::report {
namespace {

// A sweep that tries more values than this, each once, is taken for a counter.
constexpr std::size_t longest_sweep = 32;
// Of the logarithm of the time: differences of about 15% are noise.
constexpr double noise_variance = 0.15 * 0.15;

// How much the logarithm of the time varies among configurations that have the same key.
template <class KeyOf>
double variance_within(std::span<const Configuration> all, const KeyOf& key_of) {
  std::map<decltype(key_of(all.front())), Spread> groups;
  for (const Configuration& one : all) {
    if (one.total->timed == 0) continue;
    const auto count = static_cast<double>(one.total->timed);
    const double value = std::log1p(static_cast<double>(one.total->time) / count);
    groups[key_of(one)].add(value, count);
  }
  double count = 0;
  double scatter = 0;
  for (const auto& [key, group] : groups) {
    count += group.count;
    scatter += group.scatter();
  }
  return count > 0 ? scatter / count : 0;
}

bool affects_time(std::span<const Configuration> all, std::size_t argument) {
  return noise_variance < variance_within(
                              all,
                              [argument](const Configuration& one) {
                                auto key = std::pair(*one.shape, *one.values);
                                key.second[argument] = 0;
                                return key;
                              });
}

std::set<std::uint64_t> values_of(std::span<const Configuration> all, std::size_t argument) {
  std::set<std::uint64_t> values;
  for (const Configuration& one : all) values.insert((*one.values)[argument]);
  return values;
}

bool evenly_spaced(const std::set<std::uint64_t>& values) {
  if (values.size() < 3) return false;
  const std::uint64_t step = *std::next(values.begin()) - *values.begin();
  return values.end() == std::ranges::adjacent_find(
                             values, [step](auto low, auto high) { return high - low != step; });
}

}  // namespace

std::optional<std::size_t> counter_among(std::span<const Configuration> all, bool too_many) {
  if (all.empty()) return std::nullopt;
  const auto once = [](const Configuration& one) { return one.total->count == 1; };
  const bool seldom_repeat = 2 * std::ranges::count_if(all, once) > std::ssize(all);
  if (!seldom_repeat && !too_many) return std::nullopt;
  std::optional<std::size_t> counter;
  std::tuple<bool, std::size_t, bool> likeliest;
  for (std::size_t argument = 0; argument < all.front().values->size(); ++argument) {
    const std::set<std::uint64_t> values = values_of(all, argument);
    const bool many = values.size() > longest_sweep;
    const bool even = evenly_spaced(values);
    if (!many && !(even && seldom_repeat)) continue;
    const bool idle = !affects_time(all, argument);
    const std::tuple likelihood(idle, values.size(), even);
    if ((idle || (many && seldom_repeat)) && likelihood >= likeliest) {
      likeliest = likelihood;
      counter = argument;
    }
  }
  return counter;
}

std::optional<std::size_t> explaining_argument(std::span<const Configuration> all) {
  if (all.empty()) return std::nullopt;
  const double whole = variance_within(all, [](const Configuration& one) { return *one.shape; });
  std::optional<std::size_t> best;
  std::pair<double, std::size_t> least{whole / 5, 0};
  for (std::size_t argument = 0; whole > noise_variance && argument < all.front().values->size();
       ++argument) {
    const double rest = variance_within(all, [argument](const Configuration& one) {
      return std::pair(*one.shape, (*one.values)[argument]);
    });
    // Of two that explain it all, the one with fewer values says more.
    const std::pair fit(std::max(rest, whole / 100), values_of(all, argument).size());
    if (fit >= least) continue;
    least = fit;
    best = argument;
  }
  return best;
}

}  // namespace warpsight::report
