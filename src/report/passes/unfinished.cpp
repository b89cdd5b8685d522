// The launches that were never seen to finish: the suspects after a fault or a hang.
#include "report/section.hpp"

namespace warpsight::report {
namespace {

class UnfinishedPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const auto& [launch, grid_id] : events.unfinished) {
      const bool whole_graph = launch.graph && !grid_id;
      rows_.emplace_back(
          launch.site,
          UnfinishedRow{
              whole_graph ? "(a graph)" : resolve::full_kernel_name(*dictionary_, launch.name),
              events.process->pid, number_if_known(launch.stream), grid_id,
              number_of(launch.correlation), range_names(*dictionary_, launch.site)});
    }
  }

  void fill(Report& report) const override {
    for (const auto& [site, row] : rows_)
      report.unfinished.emplace_back(row).place = resolver_->places().of(site);
  }

 private:
  std::vector<std::pair<model::SiteId, UnfinishedRow>> rows_;
};

}  // namespace

std::unique_ptr<Section> unfinished_pass(const resolve::Resolver& resolver) {
  return std::make_unique<UnfinishedPass>(resolver);
}

}  // namespace warpsight::report
