#include "report/replay/change_plan.hpp"

#include <algorithm>

#include "report/budget/idle_blame.hpp"
#include "report/budget/waste_detectors.hpp"

namespace warpsight::report {
namespace {

std::optional<Change> change_for(Waste waste) {
  switch (waste) {
    case Waste::checkpoint:
      return Change::no_checkpoint;
    case Waste::recompilation:
      return Change::no_compiling;
    case Waste::allocation_in_loop:
      return Change::reused_memory;
    case Waste::blocking_synchronization:
      return Change::fewer_waits;
    case Waste::pageable_copies:
      return Change::pinned_memory;
    case Waste::synchronous_copies:
      return Change::asynchronous_copies;
    case Waste::synchronous_memsets:
      return Change::asynchronous_memsets;
    case Waste::exposed_copies:
      return Change::overlapped_copies;
    case Waste::exposed_communication:
      return Change::overlapped_collectives;
    case Waste::float32_matmul:
      return Change::tensor_cores;
    case Waste::misaligned_matmul:
      return Change::aligned_products;
    case Waste::layout_conversions:
      return Change::channels_last;
    case Waste::unfused_optimizer:
      return Change::fused_optimizer;
    default:
      return std::nullopt;
  }
}

float resistance_of(Trait trait) {
  if (trait == Trait::odd_float32_product) return 3;
  return trait == Trait::nchw_normalization ? 3.5 : 1;
}

class ChangePlanner {
 public:
  ChangePlanner(std::span<const Moment> moments, const WorkGraph& graph, const PlanningFacts& facts,
                ChangePlan& plan)
      : moments_(moments), graph_(&graph), facts_(facts), plan_(&plan) {}

  void plan_all() {
    for (std::uint32_t work = 0; work < graph_->works.size(); ++work) plan_work(work);
    plan_runs();
    plan_round_trips();
    plan_null_stream();
    for (std::uint32_t call = 0; call < graph_->calls.size(); ++call) plan_call(call);
    if (!facts_.trains) plan_feedback();
  }

 private:
  [[nodiscard]] const Moment& moment_of(std::uint32_t work) const {
    return moments_[graph_->works[work].moment];
  }
  [[nodiscard]] Charge charge_of(const Moment& moment) const {
    return (*facts_.charges)[moment.charge];
  }
  [[nodiscard]] TimeUse overlay_of(const Moment& work) const {
    return work.overlay_part > 0 ? (*facts_.charges)[work.overlay].use : TimeUse::kernel;
  }

  Changes changes_at(const Moment& moment) {
    std::optional<Changes>& known = by_charge_[moment.charge];
    if (known) return *known;
    const Charge charge = charge_of(moment);
    Changes changes;
    const auto waste = charge.waste();
    if (const auto change = waste ? change_for(*waste) : std::nullopt) changes.add(*change);
    if (waste == Waste::synchronous_copies || waste == Waste::synchronous_memsets)
      changes.add(Change::overlapped_copies);
    if (charge.trait == Trait::nchw_normalization) changes.add(Change::channels_last);
    if (waste == Waste::exposed_copies) changes.add(Change::halved_copies);
    if (waste == Waste::exposed_communication) changes.add(Change::halved_collectives);
    if (facts_.parts->of(charge.stack).in_experts) changes.add(Change::fused_experts);
    if ((charge.use == TimeUse::waiting || is_link_of_chain(charge.trait)) &&
        facts_.breaks->around(charge.stack) != nullptr)
      changes.add(Change::whole_graph);
    if (charge.names_operator() && facts_.attention->contains({charge.stack, charge.name}))
      changes.add(Change::fused_attention);
    return *(known = changes);
  }

  void plan_work(std::uint32_t number) {
    using Engine = ChangePlan::Engine;
    const Moment& work = moment_of(number);
    ChangePlan::Work& planned = plan_->works[number];
    planned.changes = changes_at(work);
    planned.resistance = resistance_of(charge_of(work).trait);
    const WorkGraph::Call& call = graph_->calls[graph_->works[number].call];
    if (!moments_[call.moment].is_work()) {
      planned.changes.add(changes_at(moments_[call.moment]));
    } else if (!work.by_graph) {
      planned.changes.add(Change::graph);
      planned.changes.add(Change::fewer_launches);
      planned.changes.add(Change::queued_launches);
      planned.changes.add(Change::jitted);
      // XLA also fuses all but the products.
      if (facts_.framework == Framework::jax && work.kind == Moment::Kind::kernel &&
          charge_of(work).trait < Trait::arithmetic)
        planned.own_part = effect_of(Change::fused_elementwise).work;
    }
    if (work.kind == Moment::Kind::transfer) {
      planned.engine = !work.with_host    ? Engine::other
                       : work.is_download ? Engine::downloads
                                          : Engine::uploads;
      if (work.is_pageable && work.size > 0 && work.end > work.start)
        planned.own_part = static_cast<float>(
            std::min(pinned_time_of(work.size) / static_cast<double>(work.end - work.start), 1.0));
    } else if (work.kind == Moment::Kind::collective) {
      planned.engine = Engine::collectives;
    } else if (work.size > 0 && work.size < facts_.multiprocessors) {
      planned.fill = static_cast<float>(work.size) / static_cast<float>(facts_.multiprocessors);
    }
    if (overlay_of(work) == TimeUse::small_grid) {
      planned.changes.add(Change::more_blocks);
      planned.own_part = 1 - work.overlay_part;
    }
  }

  // Of a run of tiny copies, one stays.
  void plan_runs() {
    const auto trait_of = [&](std::uint32_t work) { return charge_of(moment_of(work)).trait; };
    const auto is_tiny = [&](std::uint32_t work) {
      return overlay_of(moment_of(work)) == TimeUse::tiny_copy;
    };
    std::uint32_t first = 0;
    for (std::uint32_t work = 1; work <= plan_->works.size(); ++work) {
      const bool is_last = work == plan_->works.size();
      if (!is_last && is_tiny(work) && is_tiny(work - 1))
        plan_->works[work].changes.add(Change::gathered_copies);
      const Trait trait = trait_of(first);
      if (!is_last && trait_of(work) == trait) continue;
      if (is_link_of_chain(trait) && work - first >= shortest_chain) {
        for (; first < work; ++first) plan_->works[first].changes.add(Change::fused_elementwise);
      }
      first = work;
    }
  }

  // What comes down and goes up again at the same size is unchanged if the host had no time to go
  // over it. A pipeline of pinned copies is meant as it is.
  void plan_round_trips() {
    constexpr std::uint32_t least_bytes = 64 << 10;
    constexpr double most_bytes_per_ns = 20;
    struct Download {
      std::uint32_t work = 0;
      std::int64_t host_time = 0;
    };
    std::multimap<std::uint32_t, Download> downloads;
    std::int64_t host_time = 0;
    for (std::uint32_t number = 0; number < graph_->calls.size(); ++number) {
      const WorkGraph::Call& call = graph_->calls[number];
      if (call.leads && call.before != WorkGraph::none)
        host_time += call.start - graph_->calls[call.before].end - plan_->calls[number].preparing;
      if (call.first_work == call.end_work) continue;
      const Moment& copy = moment_of(call.first_work);
      const bool blocks = !moments_[call.moment].is_work();
      if (!copy.with_host || copy.size < least_bytes || (copy.is_download && !blocks)) continue;
      if (copy.is_download) {
        downloads.emplace(copy.size, Download{call.first_work, host_time});
      } else if (const auto end = downloads.upper_bound(copy.size);
                 end != downloads.begin() && std::prev(end)->first == copy.size) {
        const Download download = std::prev(end)->second;
        downloads.erase(std::prev(end));
        if (static_cast<double>(host_time - download.host_time) * most_bytes_per_ns >= copy.size)
          continue;
        for (const std::uint32_t work : {download.work, call.first_work}) {
          plan_->works[work].changes.add(Change::kept_on_gpu);
          trip_stacks_.insert(charge_of(moment_of(work)).stack);
        }
      }
    }
  }

  // The null stream is at fault only for a minor part of the work, between streams that block.
  void plan_null_stream() {
    std::int64_t on_null_stream = 0;
    std::int64_t on_blocking = 0;
    std::size_t blocking = 0;
    for (const WorkGraph::Stream& stream : graph_->streams) {
      if (stream.works.empty()) continue;
      // Frameworks make streams that do not block.
      if (!moment_of(stream.works.front()).has_order && facts_.framework != Framework::none) return;
      if (stream.order == model::StreamOrder::independent) continue;
      const bool is_null = stream.order == model::StreamOrder::legacy;
      blocking += is_null ? 0 : 1;
      for (const std::uint32_t work : stream.works)
        (is_null ? on_null_stream : on_blocking) += moment_of(work).end - moment_of(work).start;
    }
    if (blocking < 2 || on_null_stream > on_blocking) return;
    for (std::uint32_t number = 0; number < plan_->works.size(); ++number) {
      const WorkGraph::Work& work = graph_->works[number];
      const auto links = graph_->links_of(work);
      if (graph_->streams[work.stream].order == model::StreamOrder::legacy &&
          std::ranges::count(links, WorkGraph::Link::Kind::null_stream, &WorkGraph::Link::kind) > 0)
        plan_->works[number].changes.add(Change::own_streams);
    }
  }

  void plan_call(std::uint32_t number) {
    const WorkGraph::Call& call = graph_->calls[number];
    ChangePlan::Call& planned = plan_->calls[number];
    const Moment& moment = moments_[call.moment];
    if (call.first_work < call.end_work) {
      planned.is_download = moment_of(call.first_work).is_download;
      // A graph's launch stays, whatever becomes of its nodes.
      if (!moment.by_graph) planned.changes = plan_->works[call.first_work].changes;
      return;
    }
    const Charge charge = charge_of(moment);
    planned.changes = changes_at(moment);
    if (charge.use == TimeUse::allocating && charge.stack != model::StackId::none &&
        trip_stacks_.contains(charge.stack))
      planned.changes.add(Change::kept_on_gpu);
    if (charge.use != TimeUse::waiting || call.own_before == WorkGraph::none) return;
    const WorkGraph::Call& before = graph_->calls[call.own_before];
    if (ends_pageable_copy(charge_of(moments_[before.moment]), charge, call.start - before.end)) {
      planned.changes = plan_->calls[call.own_before].changes;
      planned.is_download = plan_->calls[call.own_before].is_download;
    }
  }

  // The host reads a result, and sends a small value up before the next kernel. A batch is larger.
  void plan_feedback() {
    constexpr std::uint32_t largest_value = 4096;
    std::uint32_t first_download = WorkGraph::none;
    std::uint32_t last_upload = WorkGraph::none;
    std::uint32_t largest_upload = 0;
    for (std::uint32_t number = 0; number < graph_->calls.size(); ++number) {
      const WorkGraph::Call& call = graph_->calls[number];
      if (!call.leads || call.first_work == call.end_work) continue;
      const Moment& work = moment_of(call.first_work);
      if (work.is_download) first_download = std::min(first_download, number);
      if (work.with_host && !work.is_download && first_download != WorkGraph::none) {
        last_upload = number;
        largest_upload = std::max(largest_upload, work.size);
      }
      if (work.kind == Moment::Kind::transfer) continue;
      if (largest_upload > 0 && largest_upload <= largest_value)
        move_to_gpu(first_download, last_upload, number);
      first_download = last_upload = WorkGraph::none;
      largest_upload = 0;
    }
  }

  void move_to_gpu(std::uint32_t first, std::uint32_t last_upload, std::uint32_t next_launch) {
    for (std::uint32_t number = first; number < next_launch; ++number) {
      const WorkGraph::Call& call = graph_->calls[number];
      if (!call.leads) continue;
      plan_->calls[number].changes.add(Change::computed_on_gpu);
      for (std::uint32_t work = call.first_work; work < call.end_work; ++work)
        plan_->works[work].changes.add(Change::computed_on_gpu);
    }
    for (auto at = plan_->calls[first].end_stretch; at < plan_->calls[last_upload].end_stretch;
         ++at) {
      if (plan_->stretches[at].changes.has(Change::background_work))
        plan_->stretches[at].changes = Changes(Change::computed_on_gpu);
    }
  }

  std::span<const Moment> moments_;
  const WorkGraph* graph_;
  PlanningFacts facts_;
  ChangePlan* plan_;
  resolve::ById<ChargeId, std::optional<Changes>> by_charge_;
  std::set<model::StackId> trip_stacks_;
};

}  // namespace

ModelParts::Part ModelParts::of(model::StackId stack) {
  const auto [entry, added] = known_.try_emplace(stack);
  if (!added) return entry->second;
  Part& part = entry->second;
  for (const model::StackNode& frame : dictionary_->nodes(stack)) {
    const std::string_view function = dictionary_->text(frame.function);
    part.in_model = part.in_model || dictionary_->frame_has(model::Role::calls_model, frame);
    part.in_experts = part.in_experts || model::names_experts(function);
  }
  return part;
}

void plan_changes(std::span<const Moment> moments, const WorkGraph& graph,
                  const PlanningFacts& facts, ChangePlan& plan) {
  ChangePlanner(moments, graph, facts, plan).plan_all();
}

}  // namespace warpsight::report
