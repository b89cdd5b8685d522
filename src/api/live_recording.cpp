#include "api/live_recording.hpp"

#include "base/fail.hpp"
#include "base/host.hpp"
#include "capture/capture_writer.hpp"
#include "device/sample.hpp"

namespace warpsight::api {

LiveRecording::LiveRecording(bool started_late) : process_(capture::this_process()) {
  process_.started_late = started_late;
  totals_.emplace(dictionary_, process_, report::Depth::figures, lag_);
}

void LiveRecording::identify(model::DeviceInfo& info) {
  try {
    const Device gpu{Uuid(dictionary_.text(info.uuid))};
    info.shown_id = gpu.index().value;
    gpus_.insert_or_assign(info.device, gpu);
  } catch (const Error& error) {
    note(model::GapKind::gpu_index_unknown, error.what());
  }
}

void LiveRecording::receive(std::string_view payload) {
  model::Batch batch;
  decoder_.decode(payload, batch);
  for (model::DeviceInfo& info : batch.devices) identify(info);
  // A recorder that was running before knows earlier allocations. Their releases are not growth.
  std::erase_if(batch.memory, [this](const model::MemoryChange& change) {
    if (change.bytes <= 0) return live_addresses_.extract(change.address).empty();
    live_addresses_.insert(change.address);
    return false;
  });
  keep(batch);
  frame_finder_.find(encoder_.new_stacks(), batch, unnamed_);
}

void LiveRecording::keep(const model::Batch& batch) {
  chunks_.emplace_back(encoder_.encode(batch));
  earliest_.push_back(batch.earliest_time());
  add_to_totals(batch);
}

// The lag at least doubles each time, so the totals are seldom made again.
void LiveRecording::add_to_totals(const model::Batch& batch) {
  if (!totals_) return;
  const auto lateness = totals_->too_late(batch);
  if (!lateness) return totals_->add(batch);
  lag_ = 2 * std::min(*lateness, model::end_of_time / 2);
  totals_.reset();
}

report::Report LiveRecording::report(report::Depth depth) {
  if (totals_ && totals_->depth() < depth) totals_.reset();
  while (!totals_) {
    totals_.emplace(dictionary_, process_, depth, lag_);
    capture::BatchDecoder decoder(dictionary_);
    model::Batch batch;
    for (auto chunk = chunks_.begin(); totals_ && chunk != chunks_.end(); ++chunk) {
      decoder.decode(*chunk, batch);
      add_to_totals(batch);
    }
  }
  return totals_->report();
}

void LiveRecording::note(model::GapKind kind, std::string_view detail) {
  keep({.notes = {model::gap_note(now_ns(), kind, dictionary_, detail)}});
}

void LiveRecording::sample() {
  if (std::exchange(lost_events_, false)) note(model::GapKind::recorder_out_of_memory);
  model::Batch batch = namer_.name(std::exchange(unnamed_, {}));
  for (const auto& [ordinal, gpu] : gpus_) {
    try {
      batch.samples.push_back(device::sample_of(gpu));
      batch.samples.back().device = ordinal;
      batch.samples.back().on_demand = true;
    } catch (const Error&) {  // A lost GPU is ignored here: the program's own calls fail too.
    }
  }
  keep(batch);
}

void LiveRecording::read(model::ReadContext& context, model::Sink& sink) const {
  const model::ProcessId id = context.next_process();
  capture::BatchDecoder decoder(context.dictionary);
  model::Batch batch;
  sink.begin_process(id, process_);
  std::vector<std::int64_t> earliest_from = earliest_;
  for (std::size_t chunk = chunks_.size(); chunk-- > 1;)
    earliest_from[chunk - 1] = std::min(earliest_from[chunk - 1], earliest_from[chunk]);
  for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
    sink.settle(id, earliest_from[chunk]);
    decoder.decode(chunks_[chunk], batch);
    sink.consume(id, batch);
  }
  sink.end_process(id, {});
}

void LiveRecording::save(const std::filesystem::path& folder) {
  if (!capture::create_capture_folder(folder)) {
    fail(ErrorKind::io,
         "{} already exists, and a capture never replaces anything. Name a new folder.",
         folder.string());
  }
  model::Dictionary dictionary;
  capture::BatchDecoder decoder(dictionary);
  capture::CaptureWriter writer(folder, process_, dictionary);
  writer.leave_no_reserve();
  model::Batch batch;
  for (const std::string& chunk : chunks_) {
    decoder.decode(chunk, batch);
    writer.write(batch);
  }
  writer.finish(process_.origin + report(report::Depth::figures).run.duration);
  if (writer.last_problem() != 0) {
    fail(ErrorKind::io, "{} is incomplete: {}. Save to another place.", folder.string(),
         errno_text(writer.last_problem()));
  }
}

}  // namespace warpsight::api
