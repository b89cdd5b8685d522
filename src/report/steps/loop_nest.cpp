#include "report/steps/loop_nest.hpp"

#include <algorithm>
#include <ranges>

namespace warpsight::report {
namespace {

using Index = CallTree::Index;
constexpr Index none = CallTree::none;

bool holds(const std::vector<Index>& sorted, Index index) {
  return std::ranges::binary_search(sorted, index);
}

void unite(std::vector<Index>& sorted, const std::vector<Index>& more) {
  std::vector<Index> both;
  std::ranges::set_union(sorted, more, std::back_inserter(both));
  sorted = std::move(both);
}

class NestBuilder {
 public:
  NestBuilder(const CallTree& tree, const SourceLoops& source)
      : tree_(&tree), source_(&source), children_(tree.positions().size()), edges_from_(children_) {
    for (Index at = 1; at < children_.size(); ++at) children_[position(at).parent].push_back(at);
    for (Index at = 1; at < tree.edges().size(); ++at) edges_from_[edge(at).from].push_back(at);
    nest_.totals = tree.totals();
    std::ranges::transform(tree.positions(), std::back_inserter(nest_.passes),
                           &CallTree::Position::passes);
    calls_model_.resize(children_.size());
    for (std::size_t at = children_.size(); at-- > 1;) {
      const CallTree::Position& here = tree.positions()[at];
      if (calls_model_[at] || here.model_call == at)
        calls_model_[at] = calls_model_[here.parent] = true;
    }
  }

  LoopNest build() && {
    // Deeper frames first, so that a caller's loop can take in their cycles.
    std::map<std::pair<std::uint32_t, Index>, std::vector<Index>, std::greater<>> by_frame;
    for (Index at = 1; at < tree_->cycles().size(); ++at) {
      const CallTree::Position& head = position(edge_of(at).to);
      if (cycle(at).count * 2 >= edge_of(at).count)
        by_frame[{head.depth, head.parent}].push_back(at);
    }
    for (const auto& [frame, cycles] : by_frame) add_loops_of_frame(cycles);
    for (const NestedLoop& loop : nest_.loops) {
      for (Index at = loop.head; position(at).depth > position(loop.site).depth;)
        nest_.passes[at = frame_of(at)] += loop.rounds - loop.visits;
    }
    join_parts_of_statements();
    arrange();
    list_model_calls();
    return std::move(nest_);
  }

 private:
  [[nodiscard]] const CallTree::Position& position(Index at) const {
    return tree_->positions()[at];
  }
  [[nodiscard]] const CallTree::Edge& edge(Index at) const { return tree_->edges()[at]; }
  [[nodiscard]] const CallTree::Cycle& cycle(Index at) const { return tree_->cycles()[at]; }
  [[nodiscard]] const CallTree::Edge& edge_of(Index at) const { return edge(cycle(at).edge); }
  [[nodiscard]] Index frame_of(Index at) const { return position(at).parent; }

  [[nodiscard]] bool is_within(Index inner, Index outer) const {
    const auto has_ends = [&](Index one, Index other) {
      return holds(cycle(one).members, edge_of(other).from) &&
             holds(cycle(one).members, edge_of(other).to);
    };
    const bool is_entered = holds(cycle(outer).members, edge_of(inner).to) &&
                            !holds(cycle(inner).members, edge_of(outer).to);
    return is_entered || (has_ends(outer, inner) && !has_ends(inner, outer));
  }

  /// Whether the other positions of a frame were passed too rarely for it to be a visit each time.
  [[nodiscard]] bool fills_frame(const std::vector<Index>& members, std::uint64_t rounds) const {
    return std::ranges::all_of(children_[frame_of(members.front())], [&](Index other) {
      return holds(members, other) || position(other).passes * 64 < rounds;
    });
  }

  /// Finds the statement of a loop that has only its first cycle. False if the source has none.
  bool find_statement(NestedLoop& loop) const {
    const CallTree::Position& head = position(loop.head);
    const std::uint64_t rounds = cycle(loop.key).count;
    loop.site = loop.head;
    loop.statement = source_->around(head.file, head.line, position(loop.tail).line);
    if (loop.statement || head.is_native) return true;
    const bool is_known = source_->knows(head.file);
    bool fills = fills_frame(loop.members, rounds);
    for (Index at = head.parent; at != none; at = frame_of(at)) {
      const CallTree::Position& caller = position(at);
      if (!fills && (!is_known || caller.enters_module)) break;
      loop.statement = source_->around(caller.file, caller.line, caller.line);
      // With no source, a forward pass that repeats as a whole is taken to be called in a loop. One
      // that is only a loop over layers has one or two positions.
      const bool is_whole_model = caller.model_call == at && loop.members.size() >= 3;
      if (loop.statement || (is_whole_model && !source_->knows(caller.file))) {
        loop.site = at;
        return true;
      }
      if (caller.enters_module && !source_->knows(caller.file)) break;
      fills = fills && fills_frame({at}, rounds);
    }
    return !is_known;
  }

  [[nodiscard]] bool is_same_loop(const NestedLoop& one, const NestedLoop& other) const {
    if (one.statement || other.statement)
      return one.statement == other.statement && frame_of(one.site) == frame_of(other.site);
    return one.head == other.head && !is_within(one.key, other.key) &&
           !is_within(other.key, one.key);
  }

  // One statement can come back to a line, or call a function several times. That looks like a
  // short cycle with the same rounds each time, inside a longer one.
  [[nodiscard]] bool is_expression(Index at, const std::vector<Index>& of_frame) const {
    const CallTree::Cycle& own = cycle(at);
    const Index first = edge_of(at).to;
    const CallTree::Position& head = position(first);
    if (head.is_native || !own.is_steady()) return false;
    const auto is_on_line = [&](const CallTree::Cycle& one) {
      return std::ranges::all_of(one.members,
                                 [&](Index member) { return position(member).line == head.line; });
    };
    return std::ranges::any_of(of_frame, [&](Index outer) {
      if (!is_on_line(own))
        return own.last_run == 1 && own.count * 9 >= head.passes * 4 && is_within(at, outer);
      if (!holds(cycle(outer).members, first) || is_on_line(cycle(outer))) return false;
      const auto statement = source_->around(head.file, head.line, head.line);
      if (!statement) return own.last_run < 4;
      return statement == source_->around(head.file, position(edge_of(outer).to).line,
                                          position(edge_of(outer).from).line);
    });
  }

  void add_loops_of_frame(const std::vector<Index>& cycles) {
    const std::size_t first = nest_.loops.size();
    for (const Index at : cycles) {
      const CallTree::Cycle& own = cycle(at);
      NestedLoop loop{.key = at,
                      .head = edge_of(at).to,
                      .tail = edge_of(at).from,
                      .members = own.members,
                      .wraps = {own.edge}};
      if (own.members.empty() || is_expression(at, cycles) || !find_statement(loop)) continue;
      const auto same =
          std::find_if(nest_.loops.begin() + static_cast<std::ptrdiff_t>(first), nest_.loops.end(),
                       [&](const NestedLoop& other) { return is_same_loop(loop, other); });
      if (same == nest_.loops.end()) {
        nest_.loops.push_back(std::move(loop));
      } else {
        unite(same->members, loop.members);
        same->wraps.push_back(own.edge);
      }
    }
    const std::span added = std::span(nest_.loops).subspan(first);
    std::ranges::stable_sort(added, {}, [](const NestedLoop& loop) { return loop.members.size(); });
    for (NestedLoop& loop : added) {
      for (const NestedLoop& other : added) {
        if (is_within(other.key, loop.key) && !loop.statement) unite(loop.members, other.members);
      }
      if (loop.statement) take_members_from_source(loop);
      measure(loop, added);
      begin_at_first_line(loop);
    }
    // A line that calls one function twice looks like a loop in a caller.
    nest_.loops.erase(
        std::remove_if(nest_.loops.begin() + static_cast<std::ptrdiff_t>(first), nest_.loops.end(),
                       [&](const NestedLoop& loop) {
                         return frame_of(loop.site) != frame_of(loop.head) && loop.is_brief();
                       }),
        nest_.loops.end());
  }

  void take_members_from_source(NestedLoop& loop) const {
    loop.members = children_[frame_of(loop.head)];
    if (frame_of(loop.site) != frame_of(loop.head)) return;
    std::erase_if(loop.members, [&](Index at) {
      const std::uint32_t line = position(at).line;
      return (line < loop.statement->first_line || line > loop.statement->last_line) &&
             at != loop.head;
    });
  }

  void measure(NestedLoop& loop, std::span<const NestedLoop> of_frame) const {
    const auto count_of = [&](Index wrap) { return cycle(edge(wrap).cycle).count; };
    const Index usual = std::ranges::max(loop.wraps, {}, count_of);
    const CallTree::Cycle& main = cycle(edge(usual).cycle);
    std::tie(loop.tail, loop.head) = std::tie(edge(usual).from, edge(usual).to);
    std::uint64_t inner_moves = 0;
    for (const Index member : loop.members) {
      loop.visits += position(member).passes;
      loop.time += tree_->time_at(member);
      loop.totals.add(nest_.totals[member]);
      loop.calls_model = loop.calls_model || calls_model_[member];
      for (const Index move : edges_from_[member]) {
        if (!holds(loop.members, edge(move).to)) continue;
        inner_moves += edge(move).count;
        loop.time += edge(move).time;
      }
    }
    loop.rounds = loop.visits = std::max<std::uint64_t>(loop.visits - inner_moves, 1);
    const bool shares_head = std::ranges::any_of(of_frame, [&](const NestedLoop& other) {
      return &other != &loop && other.head == loop.head && is_within(other.key, loop.key);
    });
    Distribution times;
    for (const Index wrap : loop.wraps) {
      const CallTree::Cycle& part = cycle(edge(wrap).cycle);
      loop.rounds += edge(wrap).count;
      times.add(shares_head && part.outer_rounds.count() > 0 ? part.outer_rounds : part.rounds);
    }
    loop.median = times.percentile(50);
    loop.is_steady = loop.wraps.size() == 1 && main.is_steady();
    loop.is_over_streams = main.stream_changes * 2 > main.count;
    const Index model = position(loop.site).model_call;
    loop.is_in_model = model != none && model != loop.site;
    loop.calls_model =
        !loop.is_in_model && (loop.calls_model || position(loop.head).model_call != none);
  }

  // Where the first round skips a loop's first lines, its cycle begins in the middle. Python's
  // lines tell where the jump back really is.
  void begin_at_first_line(NestedLoop& loop) const {
    for (const Index wrap : std::exchange(loop.wraps, {})) {
      const std::uint32_t line = position(edge(wrap).to).line;
      const std::size_t before = loop.wraps.size();
      if (position(edge(wrap).from).line < line) {
        for (const Index member : loop.members) {
          std::ranges::copy_if(edges_from_[member], std::back_inserter(loop.wraps),
                               [&](Index move) {
                                 const Index to = edge(move).to;
                                 return position(member).line >= line && position(to).line < line &&
                                        holds(loop.members, to);
                               });
        }
      }
      if (loop.wraps.size() == before) loop.wraps.push_back(wrap);
    }
  }

  // A loop shows in its own frame in some rounds, and only in a callee's in others.
  void join_parts_of_statements() {
    std::vector<NestedLoop> whole;
    std::map<std::pair<Index, model::SourceLoop>, std::size_t> by_statement;
    for (NestedLoop& loop : nest_.loops | std::views::reverse) {
      const auto [known, is_new] =
          loop.statement
              ? by_statement.try_emplace({frame_of(loop.site), *loop.statement}, whole.size())
              : std::pair(by_statement.end(), true);
      if (is_new || !is_under(loop.head, whole[known->second])) {
        whole.push_back(std::move(loop));
        continue;
      }
      NestedLoop& outer = whole[known->second];
      if (loop.rounds - loop.visits > outer.rounds) outer.median = loop.median;
      outer.key = std::min(outer.key, loop.key);
      outer.rounds += loop.rounds - loop.visits;
      outer.is_steady = false;
      std::ranges::copy(loop.wraps, std::back_inserter(outer.wraps));
    }
    nest_.loops = std::move(whole);
  }

  [[nodiscard]] bool is_under(Index at, const NestedLoop& loop) const {
    while (position(at).depth > position(loop.head).depth) at = frame_of(at);
    return holds(loop.members, at);
  }

  void arrange() {
    std::vector<NestedLoop>& loops = nest_.loops;
    std::ranges::stable_sort(loops, {}, [&](const NestedLoop& loop) {
      return std::pair(position(loop.head).depth, -std::ssize(loop.members));
    });
    nest_.innermost.resize(children_.size());
    const auto innermost_above = [&](Index at) {
      while (at != none && !nest_.innermost[at]) at = frame_of(at);
      return nest_.innermost[at];
    };
    for (std::size_t at = 0; at < loops.size(); ++at) {
      if ((loops[at].parent = innermost_above(loops[at].head))) {
        loops[*loops[at].parent].children.push_back(at);
        loops[at].depth = loops[*loops[at].parent].depth + 1;
      }
      for (const Index member : loops[at].members) nest_.innermost[member] = at;
    }
    for (Index at = 1; at < children_.size(); ++at) {
      if (!nest_.innermost[at]) nest_.innermost[at] = nest_.innermost[frame_of(at)];
    }
  }

  void list_model_calls() {
    for (Index at = 1; at < children_.size(); ++at) {
      if (position(at).model_call != at) continue;
      for (auto in = nest_.innermost[at]; in; in = nest_.loops[*in].parent)
        nest_.loops[*in].model_calls.push_back(at);
    }
    // Such a loop shows inside the model, though it is around it.
    for (NestedLoop& loop : nest_.loops) {
      if (loop.calls_model && loop.model_calls.empty())
        loop.model_calls = {position(loop.head).model_call};
    }
  }

  const CallTree* tree_;
  const SourceLoops* source_;
  std::vector<std::vector<Index>> children_;
  std::vector<std::vector<Index>> edges_from_;
  std::vector<bool> calls_model_;
  LoopNest nest_;
};

}  // namespace

LoopNest find_loops(const CallTree& tree, const SourceLoops& source) {
  return NestBuilder(tree, source).build();
}

}  // namespace warpsight::report
