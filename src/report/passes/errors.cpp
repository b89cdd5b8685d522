// The calls that failed, by call, error and GPU, in the order in which they first did.
#include "model/cuda_errors.hpp"
#include "report/section.hpp"

namespace warpsight::report {
namespace {

class ErrorsPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const resolve::Failure& failure : events.failures) add(failure);
  }

  void fill(Report& report) const override {
    for (const auto& [row, gpu] : rows_) {
      report.errors.push_back(row);
      if (gpu != resolve::GpuId::none)
        report.errors.back().device_id = resolver_->roster().gpu(gpu).shown_id;
    }
    for (DeviceRow& row : report.devices) {
      if (row.sight.failures) row.metrics.error_count = counts_[row.gpu];
    }
  }

 private:
  void add(const resolve::Failure& failure) {
    const auto [position, added] =
        positions_.try_emplace({failure.api, failure.code, failure.gpu}, rows_.size());
    if (added) {
      rows_.emplace_back(ErrorRow{std::string(dictionary_->text(failure.api)), failure.code,
                                  std::string(dictionary_->text(failure.name))},
                         failure.gpu);
    }
    ErrorRow& row = rows_[position->second].first;
    const std::uint64_t count = std::max<std::uint64_t>(failure.carried, 1);
    if (failure.gpu != resolve::GpuId::none) counts_[failure.gpu] += count;
    row.count += count;
    row.fatal = failure.fatal;
    if (failure.file != model::NameId::none) row.files.emplace(dictionary_->text(failure.file));
    if (failure.code != model::out_of_memory_error || failure.bytes < 0) return;
    row.requested_bytes = failure.bytes;
    row.live_memory = failure.held ? std::optional(holders_of(*failure.held)) : std::nullopt;
  }

  [[nodiscard]] std::vector<Holder> holders_of(const model::LiveMemory::Pool& pool) const {
    std::map<model::PathId, std::uint64_t, std::greater<>> by_range;
    for (const auto& [site, bytes] : pool.by_site) by_range[dictionary_->site(site).range] += bytes;
    std::vector<Holder> holders;
    holders.reserve(by_range.size());
    for (const auto& [range, bytes] : by_range)
      holders.push_back({range_names(*dictionary_, range), bytes});
    std::stable_sort(holders.begin(), holders.end(),
                     [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
    return holders;
  }

  std::map<std::tuple<model::NameId, std::uint32_t, resolve::GpuId>, std::size_t> positions_;
  std::vector<std::pair<ErrorRow, resolve::GpuId>> rows_;
  PerGpu<std::uint64_t> counts_;
};

}  // namespace

std::unique_ptr<Section> errors_pass(const resolve::Resolver& resolver) {
  return std::make_unique<ErrorsPass>(resolver);
}

}  // namespace warpsight::report
