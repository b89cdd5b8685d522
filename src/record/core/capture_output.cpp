#include "record/core/capture_output.hpp"

#include "base/host.hpp"
#include "base/text.hpp"
#include "model/job_notes.hpp"
#include "model/settings.hpp"

namespace warpsight::record {
namespace {

std::optional<std::chrono::nanoseconds> window_to_keep() {
  const auto keep =
      parse_integer<std::int64_t>(environment_value(model::keep_variable).value_or(""));
  return keep ? std::optional(std::chrono::nanoseconds(*keep)) : std::nullopt;
}

}  // namespace

CaptureOutput::CaptureOutput(const std::filesystem::path& folder, model::Dictionary& dictionary)
    : writer_(folder, capture::this_process(), dictionary, window_to_keep()), control_(folder) {
  model::Batch first;
  first.notes = model::job_notes(job_place(), dictionary, now_ns());
  writer_.write(first);
}

void CaptureOutput::finish() { writer_.finish(now_ns()); }

}  // namespace warpsight::record
