#include "model/heap_ledger.hpp"

#include <algorithm>
#include <utility>

namespace warpsight::model {
namespace {

// No GPU comes near it, and no sum of a file's sizes can then overflow.
constexpr std::int64_t most_bytes = std::int64_t{1} << 48U;
// A span takes this part of all the changes before it.
constexpr std::uint64_t span_growth = 256;

}  // namespace

std::uint32_t HeapLedger::account_of(SiteId site) {
  if (const auto known = indices_.find(site); known != indices_.end()) return known->second;
  if (accounts_.size() > most_sites) return 0;
  accounts_.push_back({.written = {site}, .span = {site}});
  return indices_[site] = static_cast<std::uint32_t>(accounts_.size() - 1);
}

void HeapLedger::post(std::uint32_t index, std::int64_t bytes, std::int64_t count) {
  Account& account = accounts_[index];
  if (!std::exchange(account.listed, true)) listed_.push_back(index);
  if (std::exchange(account.saved_at, highs_) != highs_) {
    account.span.bytes = account.bytes;
    account.span.count = account.count;
  }
  bytes = std::clamp(bytes, -account.bytes, most_bytes - account.bytes);
  account.bytes += bytes;
  account.count = std::max<std::int64_t>(account.count + count, 0);
  account.span.floor = std::min(account.span.floor, account.bytes);
  span_.allocated += bytes;
}

void HeapLedger::follow(const HeapChange& change) {
  if (change.bytes > 0) ++span_.allocations;
  if (change.address == 0)
    return post(account_of(change.site), change.bytes, change.bytes > 0 ? 1 : -1);
  // An allocation at a live address shows that a release was missed.
  if (const auto old = blocks_.extract(change.address))
    post(old.mapped().account, -old.mapped().bytes, -1);
  if (change.bytes <= 0) return;
  const Block block{std::min(change.bytes, most_bytes), account_of(change.site)};
  blocks_[change.address] = block;
  post(block.account, block.bytes, 1);
}

// What was allocated before the recording began has no site.
void HeapLedger::adopt_totals(const HeapChange& change) {
  if (change.allocated >= 0 && change.allocated != span_.allocated)
    post(0, change.allocated - span_.allocated, 0);
  span_.lowest = std::min(span_.lowest, span_.allocated);
  span_.reserved = change.reserved;
  span_.highest_reserved = std::max(span_.highest_reserved, change.reserved);
  if (span_.allocated <= span_.highest) return;
  span_.highest = span_.allocated;
  ++highs_;
}

void HeapLedger::refuse(const HeapChange& change, HeapLog& log) {
  close(log);
  span_.start = span_.time = change.time;
  adopt_totals(change);
  span_.refusals = 1;
  span_.requested = change.bytes;
  span_.free_on_gpu = change.free_on_gpu;
  span_.asker = change.site;
  changed_ = true;
  close(log);
}

void HeapLedger::add(const HeapChange& change, HeapLog& log) {
  span_.device = change.device;
  date(change.time);
  if (change.refused) return refuse(change, log);
  if (change.time - span_.start > longest_span) close(log);
  if (!std::exchange(changed_, true)) span_.start = change.time;
  span_.time = std::max(change.time, span_.start);
  follow(change);
  adopt_totals(change);
  if (++changes_ >= close_at_) close(log);
}

void HeapLedger::add_to_totals(const HeapChange& change) {
  span_.device = change.device;
  changed_ = undated_ = true;
  ++changes_;
  if (change.bytes > 0) ++span_.allocations;
  if (change.bytes < 0 && !blocks_.empty()) follow(change);
  adopt_totals(change);
}

void HeapLedger::add_to_totals(DeviceNumber device, const HeapTotals& totals) {
  span_.device = device;
  changed_ = undated_ = true;
  changes_ += totals.changes;
  span_.allocations += totals.allocations;
  for (const std::int64_t level : {totals.lowest, totals.highest})
    adopt_totals({.allocated = level, .reserved = totals.highest_reserved});
  adopt_totals({.allocated = totals.allocated, .reserved = totals.reserved});
}

void HeapLedger::date(std::int64_t time) {
  if (!std::exchange(undated_, false)) return;
  if (span_.start == 0) span_.start = time;
  span_.time = std::max(time, span_.start);
}

void HeapLedger::tick(std::int64_t time, HeapLog& log) {
  date(time);
  if (time - span_.start > longest_span || span_.highest > written_peak_ ||
      span_.highest_reserved > written_reserved_) {
    close(log);
  }
}

void HeapLedger::close(HeapLog& log) {
  if (!std::exchange(changed_, false)) return;
  std::ranges::sort(listed_);  // It packs better.
  const std::size_t before = log.holdings.size();
  std::erase_if(listed_, [&](std::uint32_t index) {
    Account& account = accounts_[index];
    const Holding now{account.span.site, account.bytes, account.count, account.bytes};
    Holding holding = account.saved_at == highs_ ? account.span : now;
    holding.floor = account.span.floor;
    if (std::exchange(account.written, holding) != holding) log.holdings.push_back(holding);
    account.span = now;
    account.listed = holding != now;
    return !account.listed;
  });
  span_.holdings = static_cast<std::uint32_t>(log.holdings.size() - before);
  log.spans.push_back(span_);
  written_peak_ = std::max(written_peak_, span_.highest);
  written_reserved_ = std::max(written_reserved_, span_.highest_reserved);
  span_ = {span_.time,     span_.time,      span_.device,  span_.allocated,
           span_.reserved, span_.allocated, span_.reserved};
  span_.lowest = span_.allocated;
  ++highs_;
  close_at_ = changes_ + 1 + changes_ / span_growth;
}

void HeapLedger::restate() {
  for (std::uint32_t index = 0; index < accounts_.size(); ++index) {
    accounts_[index].written.count = no_value;
    if (!std::exchange(accounts_[index].listed, true)) listed_.push_back(index);
  }
}

}  // namespace warpsight::model
