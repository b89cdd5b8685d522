#include "record/core/capture_output.hpp"

#include "base/host.hpp"
#include "model/job_notes.hpp"

namespace warpsight::record {

CaptureOutput::CaptureOutput(const std::filesystem::path& folder,
                             const model::RecordOptions& options, model::Dictionary& dictionary)
    : writer_(folder, capture::this_process(), dictionary, options.keep), control_(folder) {
  model::Batch first;
  first.notes = model::job_notes(job_place(), dictionary, now_ns());
  writer_.write(first);
}

void CaptureOutput::finish() { writer_.finish(now_ns()); }

}  // namespace warpsight::record
