#include "report/ranks/collective_totals.hpp"

#include <fmt/format.h>

#include <bit>

namespace warpsight::report {
namespace {

// Past this, collectives still count, but tell nothing of waiting.
constexpr std::size_t most_matched = 1 << 20;

// How many times over a rank's share crosses the slowest link, as nccl-tests reckons it.
std::optional<double> bus_factor(std::string_view name, std::uint64_t ranks, bool on_host) {
  const auto count = static_cast<double>(ranks);
  if (model::is_point_to_point(name)) return 1;
  if (ranks < 2) return std::nullopt;
  if (name == "all_reduce") return 2 * (count - 1) / count;
  if (name == "all_gather" || name == "reduce_scatter") return count - 1;
  // Gloo's sizes for these are of its inputs, and not of one share.
  if (!on_host && (name == "all_to_all" || name == "gather" || name == "scatter")) return count - 1;
  return name == "broadcast" || name == "reduce" ? std::optional(1.0) : std::nullopt;
}

}  // namespace

CollectiveTotals::Member::Member(const resolve::Process& process, std::uint32_t its_local_rank)
    : rank(process.rank),
      id(rank ? model::ProcessId{} : process.id),
      pid(rank ? 0 : process.pid),
      local_rank(its_local_rank) {}

void CollectiveTotals::see_process(const resolve::Process& process) {
  if (process.rank) recorded_ranks_.insert(*process.rank);
  world_size_ = std::max(world_size_, process.world_size.value_or(0));
}

void CollectiveTotals::set_size(model::NameId communicator, std::uint32_t ranks) {
  sizes_[communicator].stated = ranks;
}

void CollectiveTotals::see_peer(model::NameId communicator, std::uint32_t peer) {
  std::uint32_t& peers = sizes_[communicator].peers;
  peers = std::max(peers, peer + 1);
}

std::uint32_t CollectiveTotals::least_size(model::NameId communicator) {
  const Size& size = sizes_[communicator];
  return std::max(size.stated, size.peers);
}

std::size_t CollectiveTotals::index_of(std::string_view name, model::NameId communicator,
                                       std::optional<std::uint64_t> size_class) {
  const std::tuple key(name, dictionary_->text(communicator), size_class);
  if (const auto known = indices_.find(key); known != indices_.end()) return known->second;
  indices_.emplace(key, sums_.size());
  sums_.push_back({std::string(name), communicator, size_class});
  return sums_.size() - 1;
}

std::size_t CollectiveTotals::index_of(const RankCall& call) {
  if (call.bytes < 0) return index_of(call.kind, call.communicator, std::nullopt);
  return index_of(call.kind, call.communicator,
                  call.bytes == 0 ? 0 : std::bit_ceil(bytes_of(call)));
}

void CollectiveTotals::count(const RankCall& call) {
  Sums& sums = sums_[index_of(call)];
  sums.on_host = call.on_host;
  Share& share = sums.shares[{*call.process, call.local_rank}];
  share.stated_ranks = std::max(share.stated_ranks, call.ranks);
  ++share.count;
  share.bytes += bytes_of(call);
}

void CollectiveTotals::add_time(const RankCall& call, std::int64_t time, std::int64_t moving) {
  const auto length = static_cast<std::uint64_t>(time);
  const std::size_t index = index_of(call);
  Share& share = sums_[index].shares[{*call.process, call.local_rank}];
  share.time += length;
  share.moved.time += static_cast<std::uint64_t>(moving);
  share.moved.bytes += static_cast<double>(bytes_of(call));
  if (call.thread != model::ThreadId::none) {
    LineSums& line = sums_[index].lines[call.site];
    ++line.count;
    line.time += length;
    if (call.sequence == 0 && call.peer != model::no_id) line.waits[call.peer] += length;
  }
  const std::uint64_t key = model::NodeHash::of(call.communicator, call.sequence);
  if (call.sequence == 0 || (matched_.size() >= most_matched && !matched_.contains(key))) return;
  Matched& one =
      matched_.try_emplace(key, Matched{index, bytes_of(call), call.sequence == 1}).first->second;
  one.ranks_agree = one.ranks_agree && one.sums == index;
  if (length < one.shortest)
    std::tie(one.shortest, one.last) = std::tie(length, call.process->rank);
  one.longest = std::max(one.longest, {length, call.site});
  one.total += length;
  ++one.ranks;
}

void CollectiveTotals::add_estimate(const RankCall& call, std::int64_t time) {
  Share& share = sums_[index_of(call)].shares[{*call.process, call.local_rank}];
  share.time += static_cast<std::uint64_t>(time);
  share.estimated.time += static_cast<std::uint64_t>(time);
  share.estimated.bytes += static_cast<double>(bytes_of(call));
}

void CollectiveTotals::add_bare_kernel(std::string_view kind, std::int64_t time,
                                       const resolve::Process& process, std::uint32_t local_rank) {
  Share& share = sums_[index_of(kind, {}, std::nullopt)].shares[{process, local_rank}];
  ++share.count;
  share.time += static_cast<std::uint64_t>(time);
}

std::uint64_t CollectiveTotals::size_of(const Sums& sums) const {
  const auto known = sizes_.find(sums.communicator);
  std::uint32_t size = known != sizes_.end() ? known->second.stated : 0;
  for (const auto& [member, share] : sums.shares) size = std::max(size, share.stated_ranks);
  // Counting its members takes all the job's ranks, and kernels that are of one communicator.
  const bool can_be_counted =
      sums.communicator != model::NameId::none && std::ssize(recorded_ranks_) >= world_size_;
  return size > 0 || can_be_counted ? std::max<std::uint64_t>(size, sums.shares.size()) : 0;
}

// Ranks number their unnamed communicators themselves. One number is one communicator only if that
// spans the whole job or, where no size is known, if no rank has another.
std::set<model::NameId> CollectiveTotals::unjoinable() const {
  std::map<model::NameId, std::set<std::uint32_t>> sizes;
  std::set<Member> members;
  for (const Sums& sums : sums_) {
    if (!model::is_unnamed_communicator(dictionary_->text(sums.communicator))) continue;
    for (const auto& [member, share] : sums.shares) {
      members.insert(member);
      sizes[sums.communicator].insert(share.stated_ranks);
    }
  }
  const std::int64_t everyone = std::max<std::int64_t>(std::ssize(members), world_size_);
  std::set<model::NameId> apart;
  for (const auto& [communicator, stated] : sizes) {
    const bool is_only_one = sizes.size() == 1 && *stated.rbegin() == 0;
    if (!is_only_one && *stated.begin() < everyone) apart.insert(communicator);
  }
  return apart;
}

CollectiveRow CollectiveTotals::row_of(const Sums& sums, std::uint64_t ranks,
                                       const Transfer* matched) const {
  CollectiveRow row{sums.name, text_or_none(*dictionary_, sums.communicator), sums.size_class};
  if (ranks > 0) row.ranks = ranks;
  Transfer own;
  Transfer estimated;
  for (const auto& [member, share] : sums.shares) {
    if (share.count > row.count && sums.size_class) row.bytes = share.bytes;
    row.count = std::max(row.count, share.count);
    row.time += share.time;
    own.bytes += share.moved.bytes;
    own.time += share.moved.time;
    estimated.bytes += share.estimated.bytes;
    estimated.time += share.estimated.time;
    if (member.rank && (row.members.empty() || row.members.back() != member.rank))
      row.members.push_back(*member.rank);
  }
  row.time /= sums.shares.size();
  if (matched != nullptr) row.wait = matched->wait;
  if (matched != nullptr && estimated.time > 0) {
    // Few were matched. The ranks waited for whatever all the bytes did not take at their speed.
    const double bytes = (own.bytes + estimated.bytes) / static_cast<double>(sums.shares.size());
    const double moving =
        bytes * static_cast<double>(matched->time) / std::max(matched->bytes, 1.0);
    row.wait = row.time - std::min(row.time, static_cast<std::uint64_t>(std::min(moving, 0x1p62)));
  }
  const Transfer& transfer = matched != nullptr ? *matched : own;
  if (const auto factor = bus_factor(sums.name, ranks, sums.on_host);
      factor && transfer.time > 0 && transfer.bytes > 0)
    row.bus_bytes_per_second = *factor * transfer.bytes * 1e9 / static_cast<double>(transfer.time);
  return row;
}

void CollectiveTotals::add_rows_by_member(const Sums& sums, Report& report) const {
  for (const auto& [member, share] : sums.shares) {
    const Sums own{sums.name, sums.communicator, sums.size_class, sums.on_host, {{member, share}}};
    CollectiveRow& row = report.collectives.emplace_back(row_of(own, share.stated_ranks, nullptr));
    row.communicator =
        fmt::format("{} of {} {}{}", dictionary_->text(sums.communicator),
                    member.rank ? "rank" : "process", member.rank.value_or(member.pid),
                    member.local_rank > 0 ? fmt::format(".{}", member.local_rank) : "");
  }
}

std::vector<CollectiveLine> CollectiveTotals::rows_of(const Lines& lines,
                                                      const resolve::Places& places) {
  std::map<Place, LineSums> by_place;
  for (const auto& [site, own] : lines) {
    LineSums& sums = by_place[places.of(site)];
    sums.count += own.count;
    sums.time += own.time;
    for (const auto& [rank, wait] : own.waits) sums.waits[rank] += wait;
  }
  std::vector<CollectiveLine> rows;
  for (const auto& [place, sums] : by_place) {
    rows.push_back({place, sums.count, sums.time});
    const auto most =
        std::ranges::max_element(sums.waits, {}, [](auto& one) { return one.second; });
    if (most != sums.waits.end()) rows.back().waited_for = most->first;
  }
  std::ranges::stable_sort(rows, std::greater(), &CollectiveLine::time);
  return rows;
}

void CollectiveTotals::fill(Report& report, const resolve::Places& places) const {
  std::vector<Lines> lines;
  lines.reserve(sums_.size());
  for (const Sums& sums : sums_) lines.push_back(sums.lines);
  const std::set<model::NameId> apart = unjoinable();
  std::vector<std::uint64_t> ranks;
  ranks.reserve(sums_.size());
  for (const Sums& sums : sums_) ranks.push_back(size_of(sums));
  std::map<std::size_t, Transfer> transfers;
  for (const auto& [key, one] : matched_) {
    if (!one.ranks_agree || ranks[one.sums] < 2 || one.ranks < ranks[one.sums] ||
        apart.contains(sums_[one.sums].communicator))
      continue;
    Transfer& transfer = transfers[one.sums];
    transfer.bytes += static_cast<double>(one.bytes);
    transfer.time += one.shortest;
    const std::uint64_t wait = one.total / one.ranks - one.shortest;
    transfer.wait += wait;
    if (one.last && !one.is_first) report.waits_by_last_rank[*one.last] += wait;
    if (const auto line = lines[one.sums].find(one.longest.second);
        one.last && line != lines[one.sums].end())
      line->second.waits[*one.last] += wait;
  }
  for (const auto& [key, index] : indices_) {
    if (apart.contains(sums_[index].communicator)) {
      add_rows_by_member(sums_[index], report);
      continue;
    }
    const auto transfer = transfers.find(index);
    report.collectives.push_back(row_of(sums_[index], ranks[index],
                                        transfer != transfers.end() ? &transfer->second : nullptr));
    report.collectives.back().lines = rows_of(lines[index], places);
  }
  std::ranges::stable_sort(report.collectives, std::greater(), &CollectiveRow::time);
}

}  // namespace warpsight::report
