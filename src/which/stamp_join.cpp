#include "which/stamp_join.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "which/clock_fit.hpp"

namespace warpsight::which {
namespace {

// Before Hopper, the GPU's clock ticks only every 1,024 ns.
constexpr std::int64_t tolerance = 1100;
// A GPU's clock drifts by a second or so each day, but without a pid, only a small offset tells
// this run's stamps from those of a run just like it.
constexpr std::int64_t offset_without_pid = 1'000'000'000;
constexpr std::int64_t offset_with_pid = 3600 * offset_without_pid;

// The kernels of a lane that share a grid id.
struct Grid {
  std::uint64_t id = 0;
  std::span<const std::size_t> untimed;
  std::span<const std::size_t> timed;  // By start.
  std::span<const Interval> runs;      // One for each of `timed`.
  std::size_t stamps = 0;
};

struct Sighting {
  std::size_t stamp = 0;
  std::int64_t time = 0;
  const Grid* grid = nullptr;
  std::size_t turn = 0;  // Among the stamps of its grid.
};

// The clocks need not be compared at every stamp: a few thousand spread over the run will do, with
// the edges of each burst, where a wrong replay is found out.
std::vector<Observation> thinned(const std::vector<Observation>& all) {
  constexpr std::int64_t longest_gap = 2'000'000;
  constexpr std::size_t edge = 16;
  const std::size_t stride = all.size() / 4096 + 1;
  std::vector<Observation> kept;
  for (std::size_t at = 0, burst_start = 0; at < all.size(); ++at) {
    if (at > 0 && all[at].time - all[at - 1].time > longest_gap) burst_start = at;
    const bool near_end = at + edge >= all.size() || all[at + 1].time - all[at].time > longest_gap;
    if (at % stride == 0 || at < burst_start + edge || near_end ||
        all[at].time - kept.back().time > longest_gap) {
      kept.push_back(all[at]);
    }
  }
  return kept;
}

class Lane {
 public:
  // `members` are sorted by grid id, untimed first, then by start.
  Lane(std::span<const JoinKernel> kernels, std::span<const std::size_t> members)
      : kernels_(kernels), pid_(kernels[members.front()].pid), runs_(members.size()) {
    grids_.reserve(members.size());
    for (std::size_t first = 0, last = 0; first < members.size(); first = last) {
      const std::uint64_t id = kernels[members[first]].grid_id;
      std::size_t timed = first;
      for (; last < members.size() && kernels[members[last]].grid_id == id; ++last) {
        const JoinKernel& kernel = kernels[members[last]];
        if (kernel.duration < 0) timed = last + 1;
        runs_[last] = {kernel.start - tolerance, kernel.start + kernel.duration + tolerance};
        if (last > timed) runs_[last].high = std::max(runs_[last].high, runs_[last - 1].high);
      }
      grids_.push_back({id, members.subspan(first, timed - first),
                        members.subspan(timed, last - timed),
                        std::span(runs_).subspan(timed, last - timed)});
    }
  }

  [[nodiscard]] std::uint32_t pid() const { return pid_; }

  // `candidates` are the stamps that may be this lane's, in time order.
  void gather(std::span<const StampLine> stamps, std::span<const std::size_t> candidates,
              std::optional<std::int64_t> max_offset, Joined& joined) {
    sightings_.reserve(candidates.size());
    for (const std::size_t index : candidates) {
      const StampLine& stamp = stamps[index];
      Grid* grid = find_grid(stamp.grid_id);
      if (grid == nullptr) continue;
      const std::int64_t bound =
          max_offset.value_or(stamp.pid ? offset_with_pid : offset_without_pid);
      const std::int64_t distance =
          grid->runs.empty()
              ? 0
              : std::max(grid->runs.front().low - stamp.time, stamp.time - grid->runs.back().high);
      if (distance > bound && grid->untimed.empty()) {
        joined.excess_offset = std::max(joined.excess_offset.value_or(0), distance);
        continue;
      }
      bound_ = std::max(bound_, bound);
      sightings_.push_back({index, stamp.time, grid, grid->stamps++});
    }
  }

  [[nodiscard]] const std::vector<Sighting>& sightings() const { return sightings_; }

  // `rivals` is the most lanes that any of its stamps could belong to.
  void join(bool whole, unsigned rivals, Joined& joined) const {
    const bool alone = whole && rivals == 1;
    // If every run of a kernel has one stamp, the first stamp is surely the first run's. That is
    // tried first, since it decides between replays however regular they are.
    if (alone && attempt(true, whole, 1, joined)) return;
    if (!attempt(false, whole, rivals, joined)) joined.inconsistent = true;
  }

 private:
  Grid* find_grid(std::uint64_t id) {
    // Grid ids are mostly consecutive.
    if (const std::uint64_t guess = id - grids_.front().id;
        guess < grids_.size() && grids_[guess].id == id) {
      return &grids_[guess];
    }
    const auto found = std::partition_point(grids_.begin(), grids_.end(),
                                            [id](const Grid& grid) { return grid.id < id; });
    return found != grids_.end() && found->id == id ? &*found : nullptr;
  }

  // Which of the grid's timed runs the stamp may be from.
  static std::pair<std::size_t, std::size_t> turns_of(const Sighting& seen, bool in_turn) {
    const Grid& grid = *seen.grid;
    if (in_turn && grid.untimed.empty() && grid.stamps == grid.timed.size()) return {seen.turn, 1};
    return {0, grid.timed.size()};
  }

  [[nodiscard]] std::optional<ClockFit> calibrate(bool in_turn, bool whole, unsigned rivals) const {
    std::vector<Observation> anchors;
    std::vector<Observation> all;
    anchors.reserve(sightings_.size());
    all.reserve(sightings_.size());
    for (const Sighting& seen : sightings_) {
      const auto [first, count] = turns_of(seen, in_turn);
      if (count == 0) continue;
      all.push_back({seen.time, seen.grid->runs.subspan(first, count)});
      const bool replayed = kernels_[seen.grid->timed.front()].in_graph;
      if (count == 1 && (!replayed || (whole && seen.grid->untimed.empty())))
        anchors.push_back(all.back());
    }
    const unsigned patience = rivals == 1 ? 4 : std::min(12 * rivals, 48U);
    ClockFit fit(bound_);
    // Anchors that agree on no offset would each fit one of their own.
    const double share_needed = whole && rivals == 1 ? 0.8 : 0.4 / rivals;
    if (fit.refine(thinned(anchors), patience) < share_needed) return std::nullopt;
    if (anchors.size() < all.size()) fit.refine(thinned(all), patience);
    return fit;
  }

  void add_candidates(const Sighting& seen, bool in_turn, const Intervals& offsets,
                      std::vector<Pairing>& pairings) const {
    const auto [first, count] = turns_of(seen, in_turn);
    const auto runs = seen.grid->runs.subspan(first, count);
    const std::size_t limit = pairings.size() + max_candidates;
    auto run = runs.begin();
    for (auto offset = offsets.rbegin(); offset != offsets.rend(); ++offset) {
      run = std::partition_point(run, runs.end(),
                                 [&](Interval r) { return r.high < seen.time - offset->high; });
      for (; run != runs.end() && run->low <= seen.time - offset->low; ++run) {
        if (pairings.size() == limit) return;
        pairings.push_back(
            {seen.stamp, seen.grid->timed[first + static_cast<std::size_t>(run - runs.begin())]});
      }
    }
  }

  // Adds its pairings and returns true, if enough stamps fit for them to be from this run.
  bool attempt(bool in_turn, bool whole, unsigned rivals, Joined& joined) const {
    const std::optional<ClockFit> fit = calibrate(in_turn, whole, rivals);
    if (!fit) return false;
    std::vector<Pairing>& pairings = joined.pairings;
    const std::size_t start = pairings.size();
    std::size_t fitting = 0;
    double expected = 0;
    bool anchored = false;
    Intervals offsets;
    for (const Sighting& seen : sightings_) {
      const Grid& grid = *seen.grid;
      const std::size_t before = pairings.size();
      fit->offsets_at(seen.time, offsets);
      add_candidates(seen, in_turn, offsets, pairings);
      expected += std::min(
          1.0 / rivals, static_cast<double>(grid.timed.size()) / static_cast<double>(grid.stamps));
      if (pairings.size() > before) {
        ++fitting;
        anchored = anchored || !kernels_[grid.timed.front()].in_graph;
        continue;
      }
      for (const std::size_t kernel :
           grid.untimed.first(std::min(grid.untimed.size(), max_candidates))) {
        pairings.push_back({seen.stamp, kernel, kernels_[kernel].in_graph});
      }
    }
    const double share_needed = in_turn ? 0.999 : whole && rivals == 1 ? 0.8 : 0.5;
    if (static_cast<double>(fitting) < share_needed * expected) {
      pairings.resize(start);
      return false;
    }
    // A stamp's own replay may be missing from the trace, and another would then fit as well.
    for (std::size_t at = start; !whole && !anchored && at < pairings.size(); ++at) {
      pairings[at].ambiguous = kernels_[pairings[at].kernel].in_graph;
    }
    return true;
  }

  std::span<const JoinKernel> kernels_;
  std::uint32_t pid_;
  Intervals runs_;
  std::vector<Grid> grids_;
  std::vector<Sighting> sightings_;
  std::int64_t bound_ = 0;
};

template <class Key>
std::vector<std::size_t> order_by(std::size_t count, const Key& key) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](std::size_t a, std::size_t b) { return key(a) < key(b); };
  if (!std::is_sorted(order.begin(), order.end(), before))
    std::stable_sort(order.begin(), order.end(), before);
  return order;
}

// Among rival lanes, one can fit the others' stamps by chance. The sign of that is stamps that no
// lane explains, and then no contested answer can be trusted.
void doubt_contested(const std::vector<unsigned>& claims, bool whole, Joined& joined) {
  std::vector<bool> explained(claims.size());
  for (const Pairing& pairing : joined.pairings) explained[pairing.stamp] = true;
  std::size_t contested = 0;
  std::size_t unexplained = 0;
  for (std::size_t stamp = 0; stamp < claims.size(); ++stamp) {
    if (claims[stamp] < 2) continue;
    ++contested;
    if (!explained[stamp]) ++unexplained;
  }
  if (unexplained == 0) return;
  const auto is_contested = [&](const Pairing& pairing) { return claims[pairing.stamp] > 1; };
  if (whole && 3 * unexplained > contested) {
    std::erase_if(joined.pairings, is_contested);
    joined.inconsistent = true;
  }
  for (Pairing& pairing : joined.pairings)
    pairing.ambiguous = pairing.ambiguous || is_contested(pairing);
}

void settle_pairings(std::vector<Pairing>& pairings) {
  const auto by_stamp = [](const Pairing& a, const Pairing& b) { return a.stamp < b.stamp; };
  if (!std::is_sorted(pairings.begin(), pairings.end(), by_stamp)) {
    std::stable_sort(pairings.begin(), pairings.end(), by_stamp);
  }
  std::size_t kept = 0;
  for (const Pairing next : pairings) {
    if (kept >= max_candidates && pairings[kept - max_candidates].stamp == next.stamp) continue;
    pairings[kept++] = next;
    if (kept > 1 && pairings[kept - 2].stamp == next.stamp) {
      pairings[kept - 2].ambiguous = pairings[kept - 1].ambiguous = true;
    }
  }
  pairings.resize(kept);
}

}  // namespace

Joined join_stamps(std::span<const StampLine> stamps, std::span<const JoinKernel> kernels,
                   bool whole, std::optional<std::int64_t> max_offset) {
  const auto members = order_by(kernels.size(), [&](std::size_t at) {
    return std::tuple(kernels[at].lane, kernels[at].grid_id, kernels[at].duration >= 0,
                      kernels[at].start);
  });
  std::vector<Lane> lanes;
  for (auto first = members.begin(), last = first; first != members.end(); first = last) {
    last = std::find_if(first, members.end(),
                        [&](std::size_t at) { return kernels[at].lane != kernels[*first].lane; });
    lanes.emplace_back(kernels, std::span(first, last));
  }
  const auto time_of = [&](std::size_t at) { return stamps[at].time; };
  std::map<std::optional<std::uint32_t>, std::vector<std::size_t>> by_pid;
  for (const std::size_t at : order_by(stamps.size(), time_of))
    by_pid[stamps[at].pid].push_back(at);

  Joined joined;
  joined.pairings.reserve(stamps.size());
  std::vector<unsigned> claims(stamps.size());
  for (Lane& lane : lanes) {
    std::vector<std::size_t> candidates;
    const auto& own = by_pid[lane.pid()];
    const auto& anyones = by_pid[std::nullopt];
    std::merge(own.begin(), own.end(), anyones.begin(), anyones.end(),
               std::back_inserter(candidates),
               [&](std::size_t a, std::size_t b) { return time_of(a) < time_of(b); });
    lane.gather(stamps, candidates, max_offset, joined);
    for (const Sighting& seen : lane.sightings()) ++claims[seen.stamp];
  }
  for (const Lane& lane : lanes) {
    unsigned rivals = 1;
    for (const Sighting& seen : lane.sightings()) rivals = std::max(rivals, claims[seen.stamp]);
    lane.join(whole, rivals, joined);
  }
  doubt_contested(claims, whole, joined);
  settle_pairings(joined.pairings);
  return joined;
}

}  // namespace warpsight::which
