// Kernels and GPU time for each path of NVTX ranges.
#include "report/section.hpp"

namespace warpsight::report {
namespace {

using model::PathId;

class RangesPass : public Section {
 public:
  using Section::Section;

  void take(const resolve::Events& events) override {
    for (const resolve::Kernel& kernel : events.kernels) {
      if (!kernel.cause) continue;
      by_site_[kernel.cause->site].add(
          {1, model::KernelTotal::of(*kernel.record).time, kernel.cause->inherited ? 1U : 0U});
    }
    for (const model::Range& range : events.batch->ranges) {
      if (!range.mark) ++occurrences_[range.path];
    }
  }

  void fill(Report& report) const override {
    Tree tree = nested_totals();
    const auto name_of = [this](PathId id) {
      const model::PathNode node = dictionary_->node(id);
      return std::pair(dictionary_->text(node.name), dictionary_->text(node.domain));
    };
    for (std::vector<PathId> stack{PathId::none}; !stack.empty();) {
      const PathId id = stack.back();
      stack.pop_back();
      auto& [totals, children] = tree[id];
      std::sort(children.begin(), children.end(), [&](PathId a, PathId b) {
        if (tree[a].totals.time != tree[b].totals.time)
          return tree[a].totals.time < tree[b].totals.time;
        return name_of(b) < name_of(a);  // Ids differ from one reading to the next.
      });
      stack.insert(stack.end(), children.begin(), children.end());
      if (id == PathId::none) continue;
      report.ranges.push_back({range_names(*dictionary_, id),
                               text_or_none(*dictionary_, dictionary_->node(id).domain),
                               occurrences_[id], totals.kernels, totals.time, totals.inherited});
    }
  }

 private:
  struct Totals {
    void add(const Totals& more) {
      kernels += more.kernels;
      time += more.time;
      inherited += more.inherited;
    }

    std::uint64_t kernels = 0;
    std::uint64_t time = 0;
    std::uint64_t inherited = 0;
  };
  struct Branch {
    Totals totals;
    std::vector<PathId> children;
  };
  using Tree = std::map<PathId, Branch, std::greater<>>;

  [[nodiscard]] Tree nested_totals() const {
    Tree tree;
    by_site_.for_each([&](model::SiteId site, const Totals& totals) {
      if (totals.kernels > 0) tree[dictionary_->site(site).range].totals.add(totals);
    });
    occurrences_.for_each([&](PathId path, std::uint64_t count) {
      if (count > 0) tree.try_emplace(path);
    });
    // A child's id is above its parent's, so one pass downwards adds up the whole tree.
    for (const auto& [id, branch] : tree) {
      if (id == PathId::none) break;
      Branch& parent = tree[dictionary_->node(id).parent];
      parent.totals.add(branch.totals);
      parent.children.push_back(id);
    }
    return tree;
  }

  resolve::ById<model::SiteId, Totals> by_site_;
  resolve::ById<PathId, std::uint64_t> occurrences_;
};

}  // namespace

std::unique_ptr<Section> ranges_pass(const resolve::Resolver& resolver) {
  return std::make_unique<RangesPass>(resolver);
}

}  // namespace warpsight::report
