// Says why a GPU was not running kernels. It walks the GPU's work and the host's calls in time
// order, and charges each idle moment to a cause.
//
// A call that blocks the host is charged with the idle time during it. It is also charged with the
// idle time after it, up to its own length: had the host not waited, it would be that far ahead.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "report/waste.hpp"
#include "resolve/resolver.hpp"

namespace warpsight::report {

inline constexpr std::size_t waste_count = model::index_of(Waste::small_grids) + 1;

inline constexpr std::uint64_t tiny_copy_bytes = 4096;
inline constexpr std::int64_t longest_launch_gap = 1'000'000;
inline constexpr std::int64_t shortest_long_gap = 500'000'000;

struct Stakes {
  struct Stake {
    std::uint64_t time = 0;
    std::uint64_t count = 0;
  };
  Stake& operator[](Waste waste) { return by_cause[model::index_of(waste)]; }
  void add(const Stakes& more);
  void charge(Waste waste, model::SiteId site, std::int64_t time) {
    (*this)[waste].time += time;
    by_site[std::uint64_t{number_of(site)} << 8U | model::index_of(waste)] += time;
  }

  std::array<Stake, waste_count> by_cause;
  std::unordered_map<std::uint64_t, std::uint64_t> by_site;  // The Waste is in the lowest byte.
  /// The time that these cover, and the kernels, copies and memsets in it.
  std::uint64_t span = 0;
  std::uint64_t operations = 0;
  std::int64_t longest_gap = 0;
  std::int64_t longest_gap_start = 0;
};

class WasteSweep {
 public:
  struct KernelTraits {
    bool launched_singly = true;  // Not by a graph.
    std::int64_t launched_at = model::end_of_time;
    /// The part of the GPU's multiprocessors that its grid cannot reach.
    float unreached = 0;
    model::SiteId site{};
  };

  void add(const model::Kernel& kernel, const KernelTraits& traits);
  void add_transfer(const model::GpuWork& work, bool tiny, model::SiteId site);
  void add_call(const resolve::Cause& call, Waste cause);
  /// Nothing is known from here to the next work.
  void add_pause(std::int64_t time);

  /// Nothing still to come starts before `time`.
  void settle(std::int64_t time);
  void finish();
  /// `origin` is when the run began.
  [[nodiscard]] WasteSummary summary(const resolve::Resolver& resolver, std::int64_t origin) const;

 private:
  enum class Kind : std::uint8_t { kernel, transfer, tiny_copy, call, pause };
  struct Moment {
    std::int64_t start = 0;
    std::int64_t end = 0;
    model::NameId name{};
    Kind kind{};
    Waste cause{};
    std::int64_t launched_at = model::no_value;
    float unreached = 0;
    model::SiteId site{};
    // Ties are broken, so that the order in which records came decides nothing.
    friend auto operator<=>(const Moment&, const Moment&) = default;
  };

  void fold_before(std::int64_t time);
  void take(const Moment& moment);
  void take_work(const Moment& work);
  void pass_time(std::int64_t until);
  void charge(const Moment& culprit, std::int64_t time);
  void close_gap(const Moment& work, Stakes& window);
  Stakes& window_of_next_operation();
  std::vector<Stakes>::iterator first_steady_window();

  // Apart, since each is then usually sorted already.
  std::vector<Moment> kernels_;
  std::vector<Moment> others_;
  std::size_t left_last_time_ = 0;

  struct Walk {
    bool started = false;
    std::int64_t now = 0;
    std::int64_t kernels_until = 0;
    std::int64_t work_until = 0;
    Moment call;
    Moment latest_call;
    Moment creditor;
    std::int64_t credit = 0;
    std::uint64_t operations_on_credit = 0;
    std::int64_t unexplained = 0;
    Moment small_kernel;
    /// Charges count only once more work follows, which leaves the tear-down out.
    Stakes pending;
    bool any_pending = false;
  } walk_;

  std::vector<Stakes> windows_;
  std::uint64_t operations_per_window_ = 1;
  std::map<std::pair<Waste, model::NameId>, std::uint64_t> blame_;
};

}  // namespace warpsight::report
