// Questions about the cycles of a call tree, whose answers make loops of them.
#pragma once

#include <algorithm>

#include "report/steps/call_tree.hpp"
#include "report/steps/source_loops.hpp"

namespace warpsight::report {

class CycleGraph {
 public:
  using Index = CallTree::Index;
  using Indices = std::vector<Index>;
  static constexpr Index none = CallTree::none;

  CycleGraph(const CallTree& its_tree, const SourceLoops& its_source);

  /// These two are for sorted indices.
  static bool holds(const Indices& all, Index one) { return std::ranges::binary_search(all, one); }
  static void unite(Indices& all, const Indices& more);

  [[nodiscard]] const CallTree::Position& position(Index at) const { return tree->positions()[at]; }
  [[nodiscard]] const CallTree::Edge& edge(Index at) const { return tree->edges()[at]; }
  [[nodiscard]] const CallTree::Cycle& cycle(Index at) const { return tree->cycles()[at]; }
  [[nodiscard]] const CallTree::Edge& edge_of(Index at) const { return edge(cycle(at).edge); }
  [[nodiscard]] Index frame_of(Index at) const { return position(at).parent; }

  /// Of two cycles of one frame.
  [[nodiscard]] bool is_within(Index inner, Index outer) const;
  /// Whether the frame's other positions were passed too rarely for it to be a visit each round.
  [[nodiscard]] bool fills_frame(const Indices& members, std::uint64_t rounds) const;
  /// The positions that lead from a loop's members back to one in its middle. A branch that is
  /// first taken in the last round is in no cycle.
  [[nodiscard]] Indices detours_of(const Indices& members, Index head) const;
  /// One Python statement can come back to a line, or call a function several times. That closes a
  /// cycle, but is no loop.
  [[nodiscard]] bool is_expression(Index at, const Indices& of_frame) const;

  const CallTree* tree;
  const SourceLoops* source;
  /// These two are by position.
  std::vector<Indices> children;
  std::vector<Indices> edges_from;

 private:
  [[nodiscard]] bool is_in(Index at, const model::SourceLoop& lines) const;
  [[nodiscard]] bool is_left_by_its_tail(Index at) const;
  [[nodiscard]] bool is_expression_in_loop(Index at, const model::SourceLoop& loop,
                                           const Indices& of_frame) const;
};

}  // namespace warpsight::report
