// Time by call stack, for pprof and for flame graph tools.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "export/exports.hpp"
#include "export/pprof.hpp"
#include "views/places.hpp"

namespace warpsight::exports {
namespace {

using timeline::StackTree;

// Innermost first.
std::vector<const StackTree::Label*> labels_from(const StackTree& tree,
                                                 const StackTree::Node& leaf) {
  std::vector<const StackTree::Label*> labels;
  for (const StackTree::Node* node = &leaf; node->label != nullptr;
       node = &tree.nodes[node->parent])
    labels.push_back(node->label);
  return labels;
}

}  // namespace

StackProfile stack_profile(const model::Source& source, const Cut& cut,
                           const resolve::OwnCode& own) {
  timeline::StackTimes times;
  auto log = std::make_unique<EventLog>(source, cut, own, [&](const LoggedEvent& logged) {
    const auto add = [&](const auto& event) {
      if constexpr (requires { times.add(logged.site, event); }) times.add(logged.site, event);
    };
    std::visit(add, logged.event);
    return true;
  });
  for (const model::Holding& held : log->held_at_peaks)
    times.hold(held.site, static_cast<std::uint64_t>(held.bytes));
  timeline::StackTree tree = times.tree(log->dictionary(), log->places());
  return {std::move(tree), std::move(log)};
}

void write_pprof(const StackProfile& source, OutputFile& out) {
  const StackTree host =
      timeline::host_tree(source.log->threads, source.log->dictionary(), source.log->places());
  Pprof profile({{"executions", "count"},
                 {"gpu_time", "nanoseconds"},
                 {"peak_memory", "bytes"},
                 {"host_time", "nanoseconds"}},
                1);
  for (const views::WordedGap& gap : source.log->source_gaps()) {
    if (gap.kind == model::GapKind::sampled) profile.add_comment(gap.sentence);
  }
  for (const StackTree* tree : {&source.tree, &host}) {
    std::map<const StackTree::Label*, std::uint64_t> locations;
    for (const auto& [label, number] : tree->labels)
      locations[&label] = profile.location(label.place, label.kind == StackTree::Label::kernel);
    for (const StackTree::Node& node : tree->nodes) {
      if (!node.is_leaf()) continue;
      std::vector<std::uint64_t> stack;
      for (const auto* label : labels_from(*tree, node)) stack.push_back(locations.at(label));
      tree == &host ? profile.add_sample(stack, {0, 0, 0, node.time})
                    : profile.add_sample(stack, {node.count, node.time, node.bytes, 0});
    }
  }
  out.write(profile.bytes());
}

void write_folded(const StackTree& tree, OutputFile& out) {
  std::map<const StackTree::Label*, std::string> texts;
  for (const auto& [label, number] : tree.labels) {
    std::string& text = texts[&label] =
        printable(label.kind == StackTree::Label::kernel ? short_kernel_name(*label.place.function)
                                                         : views::frame_text(label.place));
    std::replace(text.begin(), text.end(), ';', ',');
  }
  std::map<std::string, std::uint64_t> times;
  for (const StackTree::Node& node : tree.nodes) {
    if (!node.is_leaf() || node.label->kind == StackTree::Label::memory) continue;
    const auto labels = labels_from(tree, node);
    std::string stack;
    for (auto label = labels.rbegin(); label != labels.rend(); ++label)
      stack.append(stack.empty() ? "" : ";").append(texts.at(*label));
    times[stack] += node.time;
  }
  for (const auto& [stack, time] : times) out.write(fmt::format("{} {}\n", stack, time));
}

}  // namespace warpsight::exports
