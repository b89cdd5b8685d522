// The calls that failed, by call, error and GPU, in the order in which they first did.
#include "model/cuda_errors.hpp"
#include "report/section.hpp"

namespace warpsight::report {
namespace {

class ErrorsPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    const model::ProcessId process = events.process->id;
    auto change = events.memory.begin();
    const auto follow_until = [&](std::int64_t time) {
      for (; change != events.memory.end() && change->time <= time; ++change)
        follow(process, *change);
    };
    for (const resolve::Failure& failure : events.failures) {
      follow_until(failure.time);
      add(process, failure);
    }
    follow_until(model::end_of_time);
  }

  void fill(Report& report) const override {
    std::map<Key, Error> errors = errors_;
    for (const auto& [asker, refusals] : refused_) confirm(refusals, errors);
    std::multimap<std::int64_t, ErrorRow> by_time;
    for (auto& [key, error] : errors) {
      if (const auto gpu = std::get<resolve::GpuId>(key); gpu != resolve::GpuId::none)
        error.row.device_id = resolver_->roster().gpu(gpu).shown_id;
      error.row.place = resolver_->places().of(error.site);
      if (error.held) error.row.live_memory = holders_of(*error.held);
      by_time.emplace(error.first, error.row);
    }
    for (const auto& [time, row] : by_time) report.errors.push_back(row);
    for (DeviceRow& row : report.devices) {
      if (row.sight.failures) row.metrics.error_count = counts_[row.gpu];
    }
  }

 private:
  using Key = std::tuple<std::string_view, std::uint32_t, resolve::GpuId>;
  struct Error {
    ErrorRow row;
    std::int64_t first = model::end_of_time;
    model::SiteId site{};
    std::optional<model::LiveMemory::Pool> held;
    /// Of the failed allocation that the row describes: whether it stood, and when it was.
    std::pair<bool, std::int64_t> described{false, model::no_value};
  };
  /// A process's failed allocations on one GPU, with no good one since.
  struct Refusals {
    resolve::Failure latest;
    Key key;
    std::uint64_t count = 0;
  };

  void add(model::ProcessId process, const resolve::Failure& failure) {
    const Key key{dictionary_->text(failure.api), failure.code, failure.gpu};
    Error& error = errors_[key];
    if (failure.time < error.first && !error.row.requested_bytes) error.site = failure.site;
    error.first = std::min(error.first, failure.time);
    ErrorRow& row = error.row;
    row.api = dictionary_->text(failure.api);
    row.code = failure.code;
    row.name = dictionary_->text(failure.name);
    const std::uint64_t count = std::max<std::uint64_t>(failure.carried, 1);
    if (failure.gpu != resolve::GpuId::none) counts_[failure.gpu] += count;
    row.count += count;
    row.fatal = row.fatal || failure.fatal;
    if (failure.file != model::NameId::none) row.files.emplace(dictionary_->text(failure.file));
    if (failure.code != model::out_of_memory_error || failure.bytes < 0) return;
    Refusals& refusals = refused_[{process, failure.gpu}];
    const bool same_try =
        refusals.key == key && is_retry(refusals.latest, failure.time, failure.bytes);
    if (refusals.count > 0 && !same_try) confirm(std::exchange(refusals, {}), errors_);
    refusals = {failure, key, refusals.count + 1};
    // What followed a deleted failure is not known, but the process outlived it by far.
    if (failure.carried == 0) return;
    describe(failure, false, error);
    refused_.erase({process, failure.gpu});
  }

  // PyTorch empties its cache and asks for the same again. XLA asks for a tenth less each time.
  static bool is_retry(const resolve::Failure& failure, std::int64_t time, std::int64_t bytes) {
    constexpr std::int64_t longest_wait = 10'000'000'000;
    return time - failure.time <= longest_wait && bytes <= failure.bytes &&
           bytes >= failure.bytes - failure.bytes / 8;
  }

  void follow(model::ProcessId process, const resolve::MemoryChange& change) {
    if (change.bytes <= 0 || change.carried) return;
    const auto ended = refused_.extract({process, change.gpu});
    if (!ended) return;
    const Refusals& refusals = ended.mapped();
    if (!is_retry(refusals.latest, change.time, change.bytes)) return confirm(refusals, errors_);
    Error& error = errors_.at(refusals.key);
    error.row.retried += refusals.count;
    describe(refusals.latest, false, error);
  }

  static void confirm(const Refusals& refusals, std::map<Key, Error>& errors) {
    describe(refusals.latest, true, errors.at(refusals.key));
  }

  static void describe(const resolve::Failure& failure, bool stood, Error& error) {
    if (std::pair(stood, failure.time) < error.described) return;
    error.described = {stood, failure.time};
    error.row.out_of_memory = stood;
    error.row.requested_bytes = failure.bytes;
    error.site = failure.site;
    error.held = failure.held;
  }

  [[nodiscard]] std::vector<Holder> holders_of(const model::LiveMemory::Pool& pool) const {
    std::map<std::pair<std::vector<std::string>, Place>, std::uint64_t> sums;
    for (const auto& [site, bytes] : pool.by_site)
      sums[{range_names(*dictionary_, site), resolver_->places().of(site)}] += bytes;
    std::vector<Holder> holders;
    holders.reserve(sums.size());
    for (const auto& [key, bytes] : sums) holders.push_back({key.first, bytes, key.second});
    std::stable_sort(holders.begin(), holders.end(),
                     [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
    return holders;
  }

  std::map<Key, Error> errors_;
  std::map<std::pair<model::ProcessId, resolve::GpuId>, Refusals> refused_;
  PerGpu<std::uint64_t> counts_;
};

}  // namespace

std::unique_ptr<Section> errors_pass(const resolve::Resolver& resolver) {
  return std::make_unique<ErrorsPass>(resolver);
}

}  // namespace warpsight::report
