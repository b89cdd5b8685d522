#include "record/cupti/tracer.hpp"

#include "base/host.hpp"
#include "driver/cupti_search.hpp"

namespace warpsight::record {

Tracer::Tracer(Journal& journal, Origins& origins, std::function<void(bool)> set_paused)
    : cupti_(&driver::Cupti::get()),
      journal_(&journal),
      calls_(*cupti_, journal, origins, std::move(set_paused)),
      sharing_(*cupti_, calls_),
      buffers_(*cupti_, journal, [this](ActivityBuffers::Buffer full) { sharing_.pass_on(full); }),
      decoder_(*cupti_, journal.dictionary()) {}

void Tracer::take(const model::RecordOptions& options, bool trace_at_once) {
  // Subscribing comes first: where that fails, the buffers are another tool's.
  unwatched_ = calls_.subscribe(options);
  try {
    buffers_.install();
    // It comes before any node is traced, and stays on: a graph that changes sides can hang.
    if (options.whole_graphs && !traces_whole_graphs_) {
      cupti_->check(cupti_->enable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE), "cuptiActivityEnable");
      traces_whole_graphs_ = true;
      decoder_.expect_whole_graphs();
    }
    for (const CUpti_ActivityKind kind : activity_kinds) {
      if (trace_at_once) cupti_->check(cupti_->enable(kind), "cuptiActivityEnable");
    }
  } catch (const std::exception&) {
    release();
    throw;
  }
}

void Tracer::release() {
  trace_work(false);
  calls_.replays().end_lingering();
  calls_.unsubscribe();
}

void Tracer::trace_work(bool on) {
  for (const CUpti_ActivityKind kind : activity_kinds) {
    const CUptiResult result = (on ? cupti_->enable : cupti_->disable)(kind);
    if (on && result != CUPTI_SUCCESS) journal_->count_dropped();
  }
}

void Tracer::describe(model::Batch& batch) {
  using model::NoteKind;
  model::Dictionary& dictionary = journal_->dictionary();
  std::ranges::copy(calls_.graph_nodes(), std::back_inserter(batch.graph_nodes));
  const std::string library = std::filesystem::path(cupti_->library.name()).filename();
  batch.notes.push_back(
      {now_ns(), NoteKind::cupti_version, cupti_->api_version(), dictionary.intern(library)});
  if (cupti_->programs_own) batch.notes.push_back({now_ns(), NoteKind::cupti_shared});
  if (cupti_->programs_own && !driver::has_framework_that_loads_cupti())
    batch.notes.push_back({now_ns(), NoteKind::rival_profiler});
  if (!unwatched_.empty()) {
    batch.notes.push_back(
        model::gap_note(now_ns(), model::GapKind::unwatched_calls, dictionary, unwatched_));
  }
}

}  // namespace warpsight::record
