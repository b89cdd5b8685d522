#include "report/steps/step_marker.hpp"

#include <algorithm>

namespace warpsight::report {
namespace {

using Action = StepMark::Action;

const PlannedKind& planned(KindId kind, const StepMarker::Rules& rules) {
  return rules.kinds[model::index_of(kind) - 1];
}

}  // namespace

void StepMarker::follow(const HostEvent& event, CallTree::Move move, const Rules& rules) {
  if (event.kind == HostEvent::Kind::closing) return take_closing(event, rules);
  if (event.kind == HostEvent::Kind::pause) {
    end_round();
    has_work_ = false;
    if (event.tag > 0)
      mark({.time = event.time, .action = Action::open_window, .first_step = event.tag});
    return;
  }
  if (move.leaf != CallTree::none && !rules.plan->positions.empty()) take_move(event, move, rules);
  // What is compiled is for the step that comes next.
  if (event.kind == HostEvent::Kind::compiling) return;
  if (event.kind == HostEvent::Kind::wait) {
    if (move.leaf != CallTree::none) host_time_ = std::max(host_time_, event.other_time);
    return;
  }
  const std::int64_t before = boundary();
  has_work_ = true;
  host_time_ = std::max(host_time_, event.time);
  if (!work_turn_ || static_cast<std::int32_t>(event.turn - *work_turn_) > 0)
    std::tie(work_turn_, work_end_) = std::tie(event.turn, event.other_time);
  if (!event.is_launch()) return;
  latest_is_graph_ = event.kind == HostEvent::Kind::graph;
  if (!first_launch_) first_launch_ = event.time;

  const auto& launches = rules.plan->launches;
  const auto next = std::ranges::upper_bound(launches, event.time, {}, &StepPlan::Launch::from);
  if (next == launches.begin()) return;
  const StepPlan::Launch& rule = *std::prev(next);
  if (!std::exchange(note(rule.kind).has_start, true)) {
    mark({std::max(before, event.time), Action::drop});
    first_launch_ = event.time;
  }
  if (event.tag == rule.signature) end_step(rule.kind, boundary());
}

void StepMarker::take_closing(const HostEvent& closing, const Rules& rules) {
  const StepPlan& plan = *rules.plan;
  if (closing.role != plan.role || !has_work_) return;
  const auto family = plan.families.find(static_cast<model::NameId>(closing.tag));
  const KindId kind = family != plan.families.end() ? family->second : plan.any_family;
  if (kind == KindId::none) return;
  // Nothing marks where the first of an optimizer's steps began.
  const bool is_optimizer = closing.role == model::RangeRole::optimizer;
  if (!is_optimizer && !note(kind).has_steps) {
    const std::int64_t opening = planned(kind, rules).opening;
    mark({opening != model::no_value ? opening : closing.other_time, Action::drop});
    note(kind).has_start = true;
  }
  kind_ = KindId::none;
  split_.reset();
  follows_round_ = false;
  end_step(kind, std::max(closing.time, work_end_));
  marks.back().range = closing.path;
}

void StepMarker::take_move(const HostEvent& event, CallTree::Move move, const Rules& rules) {
  const StepPlan::Position position = rules.plan->positions[move.leaf];
  const auto split_at = [&](std::uint32_t depth) { split_ = {depth, boundary(), event.time}; };
  if (rules.plan->wraps[move.edge] || (loop_ != 0 && position.loop != loop_)) {
    end_round();
    split_at(0);
    if (loop_ != 0 && (position.loop != loop_ || rules.plan->outer_wraps[move.edge]))
      left_loop_ = loop_;
  } else if (position.loop != loop_ || !split_) {
    split_at(position.loop != loop_ ? 0 : model::no_id);
  }
  if (const std::uint32_t depth = rules.tree->positions()[rules.tree->edges()[move.edge].to].depth;
      move.edge != CallTree::none && depth <= split_->depth) {
    split_at(depth);
  }
  if (rules.plan->has_only_rounds && loop_ == 0 && position.loop != 0)
    mark({std::max(boundary(), event.time), Action::drop});
  loop_ = position.loop;
  if (position.kind == KindId::none || event.kind == HostEvent::Kind::wait) return;
  if (position.kind != kind_) begin_step(position.kind, event, rules);
  split_.reset();
}

void StepMarker::begin_step(KindId kind, const HostEvent& event, const Rules& rules) {
  if (kind_ != KindId::none) {
    end_step(kind_, split_->time);
  } else if (rules.plan->has_ranges() && !follows_round_) {
    mark({std::max(split_->time, split_->next_call), Action::set_aside});
  }
  KindSeen& seen = note(kind);
  if (!seen.has_steps && !planned(kind, rules).is_remainder) {
    mark({std::max(split_->time, split_->next_call), Action::drop});
    seen.has_start = true;
  }
  kind_ = kind;
  follows_round_ = true;
  first_launch_ = event.time;
}

void StepMarker::end_round() {
  if (kind_ != KindId::none) end_step(std::exchange(kind_, KindId::none), boundary());
  split_.reset();
}

void StepMarker::end_step(KindId kind, std::int64_t time) {
  KindSeen& seen = note(kind);
  seen.has_steps = true;
  seen.replays_graphs = seen.replays_graphs || latest_is_graph_;
  const std::uint16_t left = std::exchange(left_loop_, 0);
  mark({time, Action::end_step, kind, std::exchange(first_launch_, {}).value_or(time), 0, left != 0,
        left != 0 && left == loop_});
  has_work_ = false;
}

void StepMarker::mark(StepMark mark) {
  mark.time = last_mark_ = std::max(last_mark_, mark.time);
  marks.push_back(mark);
}

StepMarker::KindSeen& StepMarker::note(KindId kind) {
  seen_.resize(std::max(seen_.size(), model::index_of(kind) + 1));
  return seen_[model::index_of(kind)];
}

StepMarker::KindSeen StepMarker::seen(KindId kind) const {
  return model::index_of(kind) < seen_.size() ? seen_[model::index_of(kind)] : KindSeen{};
}

std::int64_t StepMarker::settled_until() const { return split_ ? split_->time : boundary(); }

}  // namespace warpsight::report
