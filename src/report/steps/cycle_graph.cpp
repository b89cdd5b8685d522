#include "report/steps/cycle_graph.hpp"

namespace warpsight::report {
namespace {

// An expression rarely comes back more often, and a loop rarely logs more often.
constexpr std::uint64_t most_returns_of_expression = 3;

}  // namespace

CycleGraph::CycleGraph(const CallTree& its_tree, const SourceLoops& its_source)
    : tree(&its_tree),
      source(&its_source),
      children(tree->positions().size()),
      edges_from(children) {
  for (Index at = 1; at < children.size(); ++at) children[frame_of(at)].push_back(at);
  for (Index at = 1; at < tree->edges().size(); ++at) edges_from[edge(at).from].push_back(at);
}

void CycleGraph::unite(Indices& all, const Indices& more) {
  Indices both;
  std::ranges::set_union(all, more, std::back_inserter(both));
  all = std::move(both);
}

bool CycleGraph::is_within(Index inner, Index outer) const {
  const auto has_ends = [&](Index one, Index other) {
    return holds(cycle(one).members, edge_of(other).from) &&
           holds(cycle(one).members, edge_of(other).to);
  };
  const bool is_entered = holds(cycle(outer).members, edge_of(inner).to) &&
                          !holds(cycle(inner).members, edge_of(outer).to);
  return is_entered || (has_ends(outer, inner) && !has_ends(inner, outer));
}

bool CycleGraph::fills_frame(const Indices& members, std::uint64_t rounds) const {
  return std::ranges::all_of(children[frame_of(members.front())], [&](Index other) {
    return holds(members, other) || position(other).passes * 64 < rounds ||
           (position(other).passes == 1 && !tree->was_left_at(other) && other < members.front() &&
            source->knows(position(other).file));
  });
}

CycleGraph::Indices CycleGraph::detours_of(const Indices& members, Index head) const {
  constexpr std::size_t longest_detour = 64;
  Indices found;
  for (const Index member : members) {
    for (Index move : edges_from[member]) {
      Indices path;
      while (edge(move).cycle == none && !holds(members, edge(move).to) &&
             path.size() < longest_detour && edges_from[edge(move).to].size() == 1) {
        path.push_back(edge(move).to);
        move = edges_from[path.back()].front();
      }
      if (edge(move).cycle != none || edge(move).to == head || !holds(members, edge(move).to))
        continue;
      std::ranges::sort(path);
      unite(found, path);
    }
  }
  return found;
}

bool CycleGraph::is_in(Index at, const model::SourceLoop& lines) const {
  return std::ranges::all_of(cycle(at).members, [&](Index member) {
    return position(member).line >= lines.first_line && position(member).line <= lines.last_line;
  });
}

// A loop's last round ends where its others do. An expression goes on from some other place.
bool CycleGraph::is_left_by_its_tail(Index at) const {
  const Index tail = edge_of(at).from;
  return tree->was_left_at(tail) || std::ranges::any_of(edges_from[tail], [&](Index move) {
           return !holds(cycle(at).members, edge(move).to);
         });
}

bool CycleGraph::is_expression_in_loop(Index at, const model::SourceLoop& loop,
                                       const Indices& of_frame) const {
  const CallTree::Position& head = position(edge_of(at).to);
  const model::SourceLoop statement = source->statement_at(head.file, head.line);
  if (!is_in(at, statement)) return false;
  std::size_t in_statement = 0;
  bool has_more = false;
  for (const Index other : of_frame) {
    if (!is_in(other, loop)) continue;
    const auto [fewer, more] = std::minmax(cycle(at).count, cycle(other).count);
    in_statement += is_in(other, statement) && fewer * 4 >= more ? 1 : 0;
    has_more = has_more || !is_in(other, statement);
  }
  // A loop that is one long expression cannot be told from its parts.
  if (!has_more)
    return in_statement > 1 ||
           (statement.first_line != statement.last_line && !is_left_by_its_tail(at));
  return cycle(at).is_steady() &&
         (cycle(at).last_run <= most_returns_of_expression || !is_left_by_its_tail(at));
}

bool CycleGraph::is_expression(Index at, const Indices& of_frame) const {
  const CallTree::Cycle& own = cycle(at);
  const Index first = edge_of(at).to;
  const CallTree::Position& head = position(first);
  if (head.is_native) return false;
  if (const auto loop = source->around(head.file, head.line, position(edge_of(at).from).line))
    return is_expression_in_loop(at, *loop, of_frame);
  if (!own.is_steady()) return false;
  const model::SourceLoop line{head.file, head.line, head.line};
  return std::ranges::any_of(of_frame, [&](Index outer) {
    if (outer == at || !holds(cycle(outer).members, first)) return false;
    // Outside any loop of the source, only a cycle that ends the function can be a caller's round.
    if (source->knows(head.file)) return !tree->was_left_at(edge_of(at).from);
    if (is_in(at, line)) return !is_in(outer, line) && own.last_run <= most_returns_of_expression;
    return own.last_run == 1 && own.count * 9 >= head.passes * 4 && is_within(at, outer);
  });
}

}  // namespace warpsight::report
