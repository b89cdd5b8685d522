#include "report/steps/loop_list.hpp"

#include <algorithm>
#include <ranges>

namespace warpsight::report {

LoopPlace place_of(const CallTree& tree, const NestedLoop& loop) {
  const auto& positions = tree.positions();
  if (loop.statement) return {positions[loop.site].stack, loop.statement->first_line};
  if (positions[loop.site].parent != positions[loop.head].parent)
    return {positions[loop.site].stack};
  // With no source, the loop's first line that makes a call stands for it.
  const CallTree::Index first = std::ranges::min(loop.members, {}, [&](CallTree::Index member) {
    return std::pair(positions[member].line, member != loop.head);
  });
  return {positions[first].stack};
}

std::uint64_t identity_of(const CallTree& tree, const NestedLoop& loop,
                          const model::Dictionary& dictionary) {
  const CallTree::Edge& oldest = tree.edges()[tree.cycles()[loop.key].edge];
  std::size_t hash = 0;
  for (const CallTree::Index end : {oldest.from, oldest.to}) {
    for (const model::Frame& frame : dictionary.nodes(tree.positions()[end].stack)) {
      hash = model::NodeHash::of(hash, std::hash<std::string_view>()(dictionary.text(frame.file)),
                                 frame.line, frame.address);
    }
  }
  return hash;
}

std::vector<FoundLoop> list_loops(const CallTree& tree, const LoopNest& nest,
                                  const model::Dictionary& dictionary) {
  constexpr std::size_t most_listed = 64;
  const auto time_of = [&](std::size_t at) { return nest.loops[at].time; };
  std::vector<std::size_t> longest(nest.loops.size());
  for (std::size_t at = 0; at < longest.size(); ++at) longest[at] = at;
  std::ranges::stable_sort(longest, std::greater{}, time_of);
  longest.resize(std::min(longest.size(), most_listed));

  std::vector<FoundLoop> listed;
  std::vector<std::size_t> left;
  const auto add_children = [&](std::optional<std::size_t> parent) {
    std::ranges::copy_if(longest | std::views::reverse, std::back_inserter(left),
                         [&](std::size_t at) { return nest.loops[at].parent == parent; });
  };
  for (add_children(std::nullopt); !left.empty();) {
    const std::size_t at = left.back();
    left.pop_back();
    add_children(at);
    const NestedLoop& loop = nest.loops[at];
    const auto& positions = tree.positions();
    listed.push_back({identity_of(tree, loop, dictionary), place_of(tree, loop),
                      loop.statement ? loop.statement->last_line : 0, loop.depth, loop.rounds,
                      loop.time, loop.median, positions[loop.tail].stack});
  }
  return listed;
}

Place name_place(const LoopPlace& place, const resolve::Places& places) {
  const std::vector<Place>& stack = places.stack_of(place.stack);
  if (stack.empty() || places.owner_of(stack.back()) > resolve::Owner::package)
    return places.of(place.stack);
  Place named = stack.back();
  if (place.line != 0) named.line = place.line;
  return named;
}

}  // namespace warpsight::report
