// What the ranks exchanged. Only lengths of time are compared, never two hosts' clocks.
#include "report/ranks/collective_groups.hpp"
#include "report/section.hpp"

namespace warpsight::report {
namespace {

class CollectivesPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    const resolve::Process& process = *events.process;
    totals_.see_process(process);
    CollectiveGroups& groups =
        running_.try_emplace(process.id, process, *dictionary_).first->second;
    for (const model::Note& note : events.batch->notes) {
      if (note.kind == model::NoteKind::communicator_size)
        totals_.set_size(note.text, static_cast<std::uint32_t>(note.value));
    }
    for (const model::Collective& call : events.batch->collectives) groups.add(call, totals_);
    for (const resolve::Kernel& kernel : events.kernels) groups.add(kernel, totals_);
  }

  void end_process(const resolve::Process& process) override {
    if (const auto ended = running_.extract(process.id)) ended.mapped().finish(totals_);
  }

  void fill(Report& report) const override {
    if (running_.empty()) return totals_.fill(report, resolver_->places());
    CollectiveTotals so_far = totals_;
    for (auto [id, groups] : running_) groups.finish(so_far);
    so_far.fill(report, resolver_->places());
  }

 private:
  CollectiveTotals totals_{*dictionary_};
  std::map<model::ProcessId, CollectiveGroups> running_;
};

}  // namespace

std::unique_ptr<Section> collectives_pass(const resolve::Resolver& resolver) {
  return std::make_unique<CollectivesPass>(resolver);
}

}  // namespace warpsight::report
