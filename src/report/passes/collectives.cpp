// What the ranks exchanged. The rank that comes last to a collective waits for no one, so the
// shortest of its ranks' times is the transfer, and the rest is waiting. No clocks are compared.
#include <bit>
#include <unordered_map>

#include "base/kernel_names.hpp"
#include "report/section.hpp"

namespace warpsight::report {
namespace {

// Past these, collectives still count, but tell nothing of waiting, or have no time.
constexpr std::size_t most_matched = 1 << 20;
constexpr std::size_t most_in_flight = 64 << 10;

// How many times over a rank's share crosses the slowest link, as nccl-tests reckons it.
std::optional<double> bus_factor(std::string_view name, std::uint64_t ranks) {
  const auto count = static_cast<double>(ranks);
  if (model::is_point_to_point(name)) return 1;
  if (ranks < 2) return std::nullopt;
  if (name == "all_reduce") return 2 * (count - 1) / count;
  if (name == "all_gather" || name == "reduce_scatter") return count - 1;
  return name == "broadcast" || name == "reduce" ? std::optional(1.0) : std::nullopt;
}

class CollectivesPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    const resolve::Process& process = *events.process;
    auto& in_flight = in_flight_[process.id];
    for (const model::Collective& call : events.batch->collectives) {
      if (!call.again) count(call, process);
      if (call.duration >= 0) add_time(call, call.duration, process);
      if (call.correlation == model::Correlation{}) continue;
      if (in_flight.size() == most_in_flight) in_flight.clear();
      in_flight[call.correlation].push_back(call);
    }
    for (const resolve::Kernel& kernel : events.kernels) {
      if (in_flight.empty() && !kernel.function->collective) continue;
      const auto calls = in_flight.extract(kernel->correlation);
      if (!kernel.function->collective) continue;
      const std::int64_t time = kernel->timed() ? kernel->duration : 0;
      if (calls) {
        share_out(calls.mapped(), time, process);
      } else {
        add_bare_kernel(*kernel.function, time, process);
      }
    }
  }

  void end_process(const resolve::Process& process) override { in_flight_.erase(process.id); }

  void fill(Report& report) const override {
    std::map<const Sums*, Transfer> transfers;
    for (const auto& [key, one] : matched_) {
      if (one.sums == nullptr || one.ranks < std::max<std::size_t>(ranks_of(*one.sums), 2))
        continue;
      Transfer& transfer = transfers[one.sums];
      transfer.bytes += static_cast<double>(one.bytes);
      transfer.time += one.shortest;
      const std::uint64_t wait = one.total / one.ranks - one.shortest;
      transfer.wait += wait;
      if (one.last && !one.is_first) report.waits_by_last_rank[*one.last] += wait;
    }
    for (const auto& [key, sums] : sums_) {
      const auto transfer = transfers.find(&sums);
      report.collectives.push_back(
          row_of(key, sums, transfer != transfers.end() ? &transfer->second : nullptr));
    }
    std::ranges::stable_sort(report.collectives, std::greater(), &CollectiveRow::time);
  }

 private:
  using Key = std::tuple<std::string, std::string_view, std::optional<std::uint64_t>>;
  struct Share {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t time = 0;
    std::uint64_t timed_bytes = 0;
  };
  struct Sums {
    std::uint32_t stated_ranks = 0;
    /// By rank, or else by a negative number for the process.
    std::map<std::int64_t, Share> shares;
  };
  /// One collective, over its ranks.
  struct Matched {
    const Sums* sums = nullptr;  // Null if they disagree on what it is.
    std::uint64_t bytes = 0;
    bool is_first = false;  // Its wait shows only who started last.
    std::uint64_t shortest = ~std::uint64_t{0};
    std::uint64_t total = 0;
    std::uint64_t ranks = 0;
    std::optional<std::int64_t> last;
  };
  struct Transfer {
    double bytes = 0;
    std::uint64_t time = 0;
    std::uint64_t wait = 0;
  };

  static std::uint64_t bytes_of(const model::Collective& call) {
    return static_cast<std::uint64_t>(
        std::clamp<std::int64_t>(call.bytes, 0, std::int64_t{1} << 48U));
  }
  static std::size_t ranks_of(const Sums& sums) {
    return std::max<std::size_t>(sums.stated_ranks, sums.shares.size());
  }
  static Share& share_of(Sums& sums, const resolve::Process& process) {
    return sums
        .shares[process.rank.value_or(-1 - static_cast<std::int64_t>(number_of(process.id)))];
  }

  Sums& sums_of(const model::Collective& call) {
    const auto size = call.bytes < 0
                          ? std::nullopt
                          : std::optional(call.bytes == 0 ? 0 : std::bit_ceil(bytes_of(call)));
    Sums*& known = known_[{call.name, call.communicator, size}];
    if (known == nullptr)
      known = &sums_[{std::string(dictionary_->text(call.name)),
                      dictionary_->text(call.communicator), size}];
    return *known;
  }

  void count(const model::Collective& call, const resolve::Process& process) {
    Sums& sums = sums_of(call);
    sums.stated_ranks = std::max(sums.stated_ranks, call.ranks);
    Share& share = share_of(sums, process);
    ++share.count;
    share.bytes += bytes_of(call);
  }

  void add_time(const model::Collective& call, std::int64_t duration,
                const resolve::Process& process) {
    const auto time = static_cast<std::uint64_t>(duration);
    Sums& sums = sums_of(call);
    Share& share = share_of(sums, process);
    share.time += time;
    share.timed_bytes += bytes_of(call);
    const std::uint64_t key = model::NodeHash::of(call.communicator, call.sequence);
    if (call.sequence == 0 || (matched_.size() >= most_matched && !matched_.contains(key))) return;
    Matched& one =
        matched_.try_emplace(key, Matched{&sums, bytes_of(call), call.sequence == 1}).first->second;
    if (one.sums != &sums) one.sums = nullptr;
    if (time < one.shortest) std::tie(one.shortest, one.last) = std::tie(time, process.rank);
    one.total += time;
    ++one.ranks;
  }

  // A group of calls is one kernel.
  void share_out(const std::vector<model::Collective>& calls, std::int64_t time,
                 const resolve::Process& process) {
    double all = 0;
    for (const model::Collective& call : calls) all += static_cast<double>(bytes_of(call) + 1);
    for (const model::Collective& call : calls) {
      const double part = static_cast<double>(bytes_of(call) + 1) / all;
      if (time > 0)
        add_time(call, static_cast<std::int64_t>(part * static_cast<double>(time)), process);
    }
  }

  void add_bare_kernel(const resolve::Function& function, std::int64_t time,
                       const resolve::Process& process) {
    Sums*& sums = bare_[function.id];
    if (sums == nullptr)
      sums = &sums_[{model::collective_name(short_name(function.name)), "", std::nullopt}];
    Share& share = share_of(*sums, process);
    ++share.count;
    share.time += static_cast<std::uint64_t>(time);
  }

  static CollectiveRow row_of(const Key& key, const Sums& sums, const Transfer* matched) {
    const auto& [name, communicator, size_class] = key;
    CollectiveRow row{name, std::nullopt, size_class, ranks_of(sums)};
    if (!communicator.empty()) row.communicator = communicator;
    Transfer own;
    for (const auto& [rank, share] : sums.shares) {
      if (share.count > row.count && size_class) row.bytes = share.bytes;
      row.count = std::max(row.count, share.count);
      own.bytes += static_cast<double>(share.timed_bytes);
      own.time += share.time;
      if (rank >= 0) row.members.push_back(rank);
    }
    row.time = own.time / sums.shares.size();
    if (matched != nullptr) row.wait = matched->wait;
    const Transfer& transfer = matched != nullptr ? *matched : own;
    if (const auto factor = bus_factor(name, row.ranks);
        factor && transfer.time > 0 && transfer.bytes > 0)
      row.bus_bytes_per_second =
          *factor * transfer.bytes * 1e9 / static_cast<double>(transfer.time);
    return row;
  }

  std::map<Key, Sums> sums_;
  std::map<std::tuple<model::NameId, model::NameId, std::optional<std::uint64_t>>, Sums*> known_;
  resolve::ById<resolve::FunctionId, Sums*> bare_;
  std::unordered_map<std::uint64_t, Matched> matched_;
  std::map<model::ProcessId, std::unordered_map<model::Correlation, std::vector<model::Collective>>>
      in_flight_;
};

}  // namespace

std::unique_ptr<Section> collectives_pass(const resolve::Resolver& resolver) {
  return std::make_unique<CollectivesPass>(resolver);
}

}  // namespace warpsight::report
