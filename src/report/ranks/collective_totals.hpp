// Sums collectives by kind, communicator and size. The rank that comes last to a collective waits
// for no one, so the shortest of its ranks' times is the transfer, and the rest is waiting.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "report/report.hpp"
#include "resolve/places.hpp"

namespace warpsight::report {

/// One rank's part in a collective.
struct RankCall : model::Collective {
  std::string_view kind;  // It stands in for `name`.
  const resolve::Process* process = nullptr;
  /// Among the communicator's ranks in that process.
  std::uint32_t local_rank = 0;
};

inline std::uint64_t bytes_of(const model::Collective& call) {
  return static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(call.bytes, 0, std::int64_t{1} << 48U));
}

class CollectiveTotals {
 public:
  explicit CollectiveTotals(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  void see_process(const resolve::Process& process);
  void set_size(model::NameId communicator, std::uint32_t ranks);
  void see_peer(model::NameId communicator, std::uint32_t peer);
  /// The most that its stated size and its peers show so far.
  std::uint32_t least_size(model::NameId communicator);

  void count(const RankCall& call);
  /// `time` is its share of its kernels' time, and `moving` the time that its bytes had to move in.
  void add_time(const RankCall& call, std::int64_t time, std::int64_t moving);
  /// Its time is that of like collectives, and tells nothing of who came last or of the speed.
  void add_estimate(const RankCall& call, std::int64_t time);
  /// One of which no call is known.
  void add_bare_kernel(std::string_view kind, std::int64_t time, const resolve::Process& process,
                       std::uint32_t local_rank);
  void fill(Report& report, const resolve::Places& places) const;

 private:
  struct Member {
    Member(const resolve::Process& process, std::uint32_t its_local_rank);
    std::optional<std::int64_t> rank;
    /// These two are set only where it has no rank.
    model::ProcessId id{};
    std::uint32_t pid = 0;
    std::uint32_t local_rank = 0;
    friend auto operator<=>(const Member&, const Member&) = default;
  };
  struct Transfer {
    double bytes = 0;
    std::uint64_t time = 0;
    std::uint64_t wait = 0;
  };
  struct Share {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t time = 0;
    Transfer moved;
    std::uint32_t stated_ranks = 0;
    /// The parts of `time` and `bytes` that are of estimated collectives.
    Transfer estimated;
  };
  struct LineSums {
    std::uint64_t count = 0;
    std::uint64_t time = 0;
    std::map<std::int64_t, std::uint64_t> waits;  // By the rank that was waited for.
  };
  using Lines = std::map<model::SiteId, LineSums>;
  struct Sums {
    std::string name;
    model::NameId communicator{};
    std::optional<std::uint64_t> size_class;
    bool on_host = false;
    std::map<Member, Share> shares;
    Lines lines;
  };
  /// One collective, over its ranks.
  struct Matched {
    std::size_t sums = 0;
    std::uint64_t bytes = 0;
    bool is_first = false;  // Its wait shows only who started last.
    bool ranks_agree = true;
    std::uint64_t shortest = ~std::uint64_t{0};
    std::uint64_t total = 0;
    std::uint64_t ranks = 0;
    std::optional<std::int64_t> last;
    /// The longest time that a rank spent in it, and where.
    std::pair<std::uint64_t, model::SiteId> longest;
  };
  struct Size {
    std::uint32_t stated = 0;
    std::uint32_t peers = 0;
  };

  std::size_t index_of(std::string_view name, model::NameId communicator,
                       std::optional<std::uint64_t> size_class);
  std::size_t index_of(const RankCall& call);
  /// How many ranks its communicator has, or 0 where that is not known.
  [[nodiscard]] std::uint64_t size_of(const Sums& sums) const;
  [[nodiscard]] std::set<model::NameId> unjoinable() const;
  [[nodiscard]] CollectiveRow row_of(const Sums& sums, std::uint64_t ranks,
                                     const Transfer* matched) const;
  static std::vector<CollectiveLine> rows_of(const Lines& lines, const resolve::Places& places);
  void add_rows_by_member(const Sums& sums, Report& report) const;

  const model::Dictionary* dictionary_;
  std::vector<Sums> sums_;
  std::map<std::tuple<std::string, std::string_view, std::optional<std::uint64_t>>, std::size_t,
           std::less<>>
      indices_;
  std::map<model::NameId, Size> sizes_;
  std::unordered_map<std::uint64_t, Matched> matched_;
  std::set<std::int64_t> recorded_ranks_;
  std::int64_t world_size_ = 0;
};

}  // namespace warpsight::report
