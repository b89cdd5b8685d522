#include "report/budget/step_kinds.hpp"

#include <algorithm>

#include "base/name_words.hpp"
#include "model/frameworks/roles.hpp"
#include "report/budget/slow_steps.hpp"
#include "report/steps/kind_name.hpp"

namespace warpsight::report {
namespace {

using Statistics = StepStatistics<Cells, Ledger>;

struct Candidate {
  StepFinder::ThreadKey thread;
  const StepLedger* ledger = nullptr;
  const StepLedger::Kind* kind = nullptr;
  const PlannedKind* planned = nullptr;
  KindId id{};
  StepMarker::KindSeen seen;
  /// Roughly what its steps would take if none were slow.
  double usual_time = 0;
};

Place place_of(const PlannedKind& kind, const resolve::Places& places) {
  return name_place(kind.loop.value_or(kind.place), places);
}

std::vector<Candidate> candidates_of(const GpuWalk& walk, const resolve::Resolver& resolver) {
  constexpr std::uint64_t fewest_remainders = 3;
  std::vector<Candidate> all;
  for (const auto& [key, ledger] : walk.ledgers()) {
    const ThreadSteps& thread = walk.finder().threads().at(key);
    for (const auto& [id, kind] : ledger.kinds()) {
      const PlannedKind& planned = thread.kinds()[model::index_of(id) - 1];
      if (!planned.is_current || kind.count < (planned.is_remainder ? fewest_remainders : 1))
        continue;
      all.push_back(
          {key, &ledger, &kind, &planned, id, thread.marker().seen(id),
           static_cast<double>(kind.count) * static_cast<double>(kind.durations.percentile(50))});
    }
  }
  std::ranges::stable_sort(all, std::greater{}, &Candidate::usual_time);
  // A step that is captured in a graph runs a few times under the optimizer's range, and then
  // never.
  const auto is_replaced = [&](const Candidate& one) {
    return std::ranges::any_of(all, [&](const Candidate& other) {
      return other.planned->source != StepSource::optimizer &&
             other.kind->count > one.kind->count &&
             (one.kind->count == 1 ||
              (one.kind->count <= Steps::most_before_capture && other.seen.replays_graphs));
    });
  };
  const auto lead = std::ranges::max_element(all, {}, [&](const Candidate& one) {
    const model::RangeRole role = one.planned->role;
    const bool leads = role > model::RangeRole::optimizer ||
                       (role == model::RangeRole::optimizer && !is_replaced(one));
    const auto& line = resolver.step_choice().line;
    return std::pair(line && line->is_at(place_of(*one.planned, resolver.places())),
                     leads ? role : model::RangeRole::none);
  });
  if (lead != all.end()) std::rotate(all.begin(), lead, lead + 1);
  // The period of a few launches may be chance.
  const double least = all.empty() ? 0 : all.front().usual_time / 20;
  std::erase_if(all, [&](const Candidate& one) {
    return one.planned->source == StepSource::launches && one.usual_time < least;
  });
  return all;
}

bool gives_tokens(const PlannedKind& kind, const model::Dictionary& dictionary) {
  using model::Role;
  if (kind.source == StepSource::optimizer || kind.is_remainder) return false;
  if (const model::Phase phase = model::phase_of_range(dictionary.text(kind.range));
      phase != model::Phase::none)
    return phase == model::Phase::decode;
  return std::ranges::any_of(dictionary.nodes(kind.place.stack), [&](const model::Frame& frame) {
    const auto has = [&](Role role) { return dictionary.frame_has(role, frame); };
    return has(Role::generates_tokens) || has(Role::engine_step);
  });
}

std::optional<TokenTimes::Percentiles> percentiles_of(const Distribution& times) {
  if (times.count() == 0) return std::nullopt;
  return TokenTimes::Percentiles{times.count(), times.percentile(50), times.percentile(99)};
}

StepSize larger_in_tail(std::span<const Statistics::Step* const> tail,
                        std::span<const SizeRow> sizes) {
  if (tail.empty() || sizes.empty()) return {};
  const StepSize usual = std::ranges::max_element(sizes, {}, &SizeRow::count)->most;
  StepSize larger;
  for (const auto part : model::size_parts) {
    std::vector<std::uint32_t> values;
    for (const Statistics::Step* step : tail) {
      if (step->size.*part > 0) values.push_back(step->size.*part);
    }
    if (values.empty()) continue;
    std::ranges::sort(values);
    const std::uint32_t median = values[values.size() / 2];
    if (usual.*part > 0 && median / 2 >= usual.*part) larger.*part = median;
  }
  return larger;
}

MeasuredKind measure(const Candidate& one, const BudgetContext& context,
                     const resolve::Resolver& resolver, std::int64_t origin) {
  const PlannedKind& planned = *one.planned;
  auto start = Statistics::Start::whole;
  if (!one.seen.has_start && !one.ledger->is_in_windows()) start = Statistics::Start::partial;
  if (context.choice.span) start = Statistics::Start::steady;
  Statistics::Summary summary = one.kind->statistics.summary(start, origin);
  Steps& steps = summary.steps;
  steps.slow = explain_slow_steps(summary, context.charges, resolver.places());
  const std::uint64_t missed = one.ledger->is_in_windows() ? 0 : planned.missed;
  steps.count = one.kind->count + missed;
  steps.warmup_count = summary.warm_up + (context.choice.span ? 0 : missed);
  steps.compiling += one.ledger->compiling();
  steps.waiting_ns = one.ledger->waiting();
  if (one.ledger->is_in_windows()) steps.scope = Steps::Scope::windows;
  steps.source = planned.source;
  if (planned.source != StepSource::loop)
    steps.range = text_or_none(*context.dictionary, planned.range);

  const resolve::Process& process = resolver.roster().processes().at(one.thread.first);
  KindRow row{.place = place_of(planned, resolver.places()),
              .pid = process.pid,
              .thread_id = number_if_known(one.thread.second),
              .rank = process.rank};
  row.name = name_of_kind(planned.source, context.dictionary->text(planned.range),
                          name_place(planned.place, resolver.places()));
  row.tail = explain_tail(summary, context.charges, resolver.places());
  row.sizes = one.kind->by_size.rows();
  row.larger = larger_in_tail(summary.tail, row.sizes);
  row.histogram = one.kind->histogram;
  row.is_whole_round = planned.loop.has_value();
  row.budget.steps = std::move(steps);
  return {std::move(row), summary.measured.cells(), {one.thread.first, one.thread.second, one.id}};
}

// Only kinds that share a loop hold each other up. Beside a loop of its own, or before the loop,
// no step is under way. Nor does a kind wait for one that is more common.
void add_interruptions(std::span<const Candidate> candidates, const Charges& charges,
                       std::vector<MeasuredKind>& kinds) {
  const auto shares_loop = [](const Candidate& one) {
    return !one.planned->loop && !one.planned->is_remainder;
  };
  for (std::size_t at = 0; at < kinds.size(); ++at) {
    const Candidate& one = candidates[at];
    KindRow& row = kinds[at].row;
    for (std::size_t rival = 0; rival < kinds.size(); ++rival) {
      const Candidate& other = candidates[rival];
      const auto found = one.kind->interruptions.find(other.id);
      if (other.thread != one.thread || found == one.kind->interruptions.end() ||
          !shares_loop(one) || !shares_loop(other) || other.kind->count >= one.kind->count)
        continue;
      if (auto entry = explain_interruptions(*row.budget.steps, found->second, kinds[rival].row,
                                             kinds[rival].cells, charges))
        row.tail.push_back(std::move(*entry));
    }
    std::ranges::stable_sort(row.tail, std::greater{}, &TailEntry::extra_ns);
  }
}

// A request's first token comes from a prefill or, where there are none, from the next step.
void add_token_times(std::span<const Candidate> candidates, const BudgetContext& context,
                     std::vector<MeasuredKind>& kinds) {
  const auto is_named = [&](std::size_t at, std::string_view words) {
    return contains_any(snake_words(kinds[at].row.name), words);
  };
  for (std::size_t at = 0; at < kinds.size(); ++at) {
    const Candidate& one = candidates[at];
    std::vector<TimeSpan> prefills;
    bool is_prefill = false;
    for (std::size_t rival = 0; rival < kinds.size(); ++rival) {
      const Candidate& other = candidates[rival];
      if (rival == at || other.thread != one.thread) continue;
      // So is a rarer kind in the same loop.
      is_prefill |= one.planned->source == StepSource::loop &&
                    other.kind->count > one.kind->count &&
                    one.kind->interruptions.contains(other.id);
      if (is_named(rival, "_prefill _mixed_"))
        prefills.insert(prefills.end(), other.kind->latest.begin(), other.kind->latest.end());
    }
    const bool decodes = !prefills.empty() && is_named(at, "_decod");
    if (!decodes && (is_prefill || !gives_tokens(*one.planned, *context.dictionary))) continue;
    if (prefills.empty()) prefills.assign(one.kind->latest.begin(), one.kind->latest.end());
    const Distribution by_ranges =
        context.requests.first_tokens(one.thread.first, std::move(prefills));
    kinds[at].row.tokens = {
        percentiles_of(by_ranges.count() > 0 ? by_ranges : one.kind->first_steps),
        percentiles_of(one.kind->intervals)};
  }
}

}  // namespace

MeasuredKinds measure_kinds(const GpuWalk& walk, const BudgetContext& context,
                            const resolve::Resolver& resolver, std::int64_t origin) {
  MeasuredKinds measured;
  const std::vector<Candidate> candidates = candidates_of(walk, resolver);
  if (candidates.empty()) return measured;
  const Candidate& lead = candidates.front();
  measured.last_number = lead.kind->last_number;
  std::vector<Candidate> listed;
  for (const Candidate& one : candidates) {
    // Steps are chosen by the leading kind's numbers, which say nothing of another's.
    const bool is_like_lead =
        one.planned->source == lead.planned->source && one.thread != lead.thread;
    if (one.kind->statistics.count() == 0) {
      if (&one == &lead) break;
    } else if (&one == &lead || is_like_lead || !context.choice.span) {
      measured.kinds.push_back(measure(one, context, resolver, origin));
      listed.push_back(one);
    }
  }
  add_interruptions(listed, context.charges, measured.kinds);
  if (!context.choice.span) add_token_times(listed, context, measured.kinds);
  return measured;
}

}  // namespace warpsight::report
