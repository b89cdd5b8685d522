#include "record/capture_output.hpp"

#include "base/host.hpp"

namespace warpsight::record {

CaptureOutput::CaptureOutput(const std::filesystem::path& folder,
                             const trace::Dictionary& dictionary)
    : writer_(folder, trace::this_process(), dictionary) {}

void CaptureOutput::finish() { writer_.finish(now_ns()); }

}  // namespace warpsight::record
