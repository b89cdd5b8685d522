#include "export/event_filter.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace warpsight::exports {
namespace {

void add_interval(std::map<std::int64_t, std::int64_t>& all, std::int64_t start, std::int64_t end) {
  auto next = all.upper_bound(start);
  if (next != all.begin() && std::prev(next)->second >= start) start = (--next)->first;
  for (; next != all.end() && next->first <= end; next = all.erase(next))
    end = std::max(end, next->second);
  all[start] = end;
}

bool holds(const std::map<std::int64_t, std::int64_t>& all, std::int64_t time) {
  const auto next = all.upper_bound(time);
  return next != all.begin() && time < std::prev(next)->second;
}

}  // namespace

class EventFilter::Survey : public resolve::Pass {
 public:
  explicit Survey(EventFilter& filter) : filter_(&filter) {}

  void take(const resolve::Events& events) override {
    if (!filter_->cut_.range) return;
    for (const model::Range& range : events.batch->ranges) {
      if (range.mark || !filter_->is_inside(range.path)) continue;
      const std::int64_t end =
          range.duration < 0 ? model::end_of_time : range.start + range.duration;
      add_interval(filter_->open_by_process_[events.process->id], range.start, end);
      add_interval(filter_->open_anywhere_, range.start, end);
    }
  }

 private:
  EventFilter* filter_;
};

EventFilter::EventFilter(const model::Source& source, model::Dictionary& dictionary, const Cut& cut)
    : dictionary_(&dictionary), cut_(cut) {
  Survey survey(*this);
  resolve::Resolver resolver(dictionary);
  resolver.add(survey);
  resolver.read(source);
  inside_.clear();  // Only now is it known which ranges merely overlap.
  for (const auto& [id, process] : resolver.roster().processes())
    origins_[id] = resolver.roster().origin(process.clock);
  if (cut.range && open_anywhere_.empty()) {
    fail(ErrorKind::bad_input, "no range is named '{}'. `warpsight report` lists the ranges.",
         *cut.range);
  }
}

bool EventFilter::is_inside(model::PathId path) {
  const auto [entry, added] = inside_.try_emplace(path);
  if (added) {
    const auto nodes = dictionary_->nested_nodes(path);
    entry->second = std::any_of(nodes.begin(), nodes.end(), [this](const model::PathNode& node) {
      return dictionary_->text(node.name) == cut_.range ||
             dictionary_->text(dictionary_->range_family(node.name)) == cut_.range;
    });
  }
  return entry->second;
}

bool EventFilter::keeps(const LoggedEvent& event, std::int64_t issued) {
  const std::int64_t start = event.start - origins_.at(event.process);
  const auto* range = std::get_if<model::Range>(&event.event);
  const bool endless = range != nullptr && range->duration < 0;
  if (cut_.to && start >= *cut_.to) return false;
  if (cut_.from && !endless && start + std::max<std::int64_t>(event.duration, 1) <= *cut_.from)
    return false;
  if (!cut_.range) return true;
  if (range != nullptr) return is_inside(range->path);
  if (std::holds_alternative<model::Kernel>(event.event))
    return is_inside(dictionary_->site(event.site).range);
  const bool whole_gpu = std::holds_alternative<model::Sample>(event.event);
  return holds(whole_gpu ? open_anywhere_ : open_by_process_[event.process], issued);
}

}  // namespace warpsight::exports
