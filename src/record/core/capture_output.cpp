#include "record/core/capture_output.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/descriptor_table.hpp"
#include "base/host.hpp"
#include "capture/roll_call.hpp"
#include "model/job_notes.hpp"

namespace warpsight::record {

CaptureOutput::CaptureOutput(std::filesystem::path folder, const model::RecordOptions& options,
                             model::Dictionary& dictionary)
    : folder_(std::move(folder)),
      dictionary_(&dictionary),
      file_thread_(new Worker(std::chrono::hours(1), [] { return false; })) {
  const auto begin = [&] {
    take_empty_descriptor_table();  // Where that fails, SegmentFile's checks are the only guard.
    writer_.emplace(folder_, capture::this_process(), dictionary, options.keep);
    capture::answer_present(writer_->token());
    writer_->list_frames_for(capture::own_launcher());
    control_.emplace(folder_);
    model::Batch first;
    first.notes = model::job_notes(job_place(), dictionary, now_ns());
    first.notes.push_back({now_ns(), model::NoteKind::expects_launcher, 0,
                           dictionary.intern(capture::own_launcher())});
    writer_->write(first);
  };
  std::future<void> begun = file_thread_->submit(begin);
  begun.wait();
  if (!control_) close();
  begun.get();
}

void CaptureOutput::write(const model::Batch& batch) {
  if (batch.size() > 0) file_thread_->submit([&] { writer_->write(batch); }).get();
}

void CaptureOutput::finish() {
  file_thread_->submit([this] { writer_->finish(now_ns()); }).get();
}

void CaptureOutput::end_window() {
  file_thread_->submit([this] { capture::post_served_request(folder_); }).wait();
}

bool CaptureOutput::is_locked(const char* file) {
  bool locked = false;
  const auto look = [&] {
    const FileDescriptor lock(open((folder_ / file).c_str(), O_RDONLY | O_CLOEXEC));
    locked = lock && flock(lock.get(), LOCK_SH | LOCK_NB) != 0;
  };
  file_thread_->submit(look).wait();
  return locked;
}

void CaptureOutput::close() {
  file_thread_->submit([this] { writer_.reset(); }).wait();
  file_thread_->retire();
}

std::optional<capture::Request> CaptureOutput::new_request() {
  std::optional<capture::Request> request;
  const auto look = [&] {
    writer_->stay_alive();
    request = control_->poll();
  };
  file_thread_->submit(look).get();
  return request;
}

void CaptureOutput::refuse(std::string_view reason) {
  write({.notes = {{now_ns(), model::NoteKind::not_recorded, 0, dictionary_->intern(reason)}}});
  finish();
  // If this fails, the summary still says it.
  file_thread_->submit([&] { capture::post_refusal(folder_, reason); }).wait();
}

}  // namespace warpsight::record
