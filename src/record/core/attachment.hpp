// A recording that `warpsight attach` asks for in a running program. It lasts for a window, on a
// thread of its own, and ends by itself whatever becomes of `attach`.
#pragma once

#include "model/attachment.hpp"
#include "record/core/engine.hpp"

namespace warpsight::record {

/// Starts the process's recording into this output, and returns its engine. Throws Error, and then
/// leaves nothing running.
using BeginRecording = Engine& (*)(const std::shared_ptr<Output>&, const model::RecordOptions&);
/// Finishes the output, and leaves the process unless the program has begun to record itself.
using EndRecording = void (*)(Output&);

/// `settings` are as model::attach_function takes them. It does nothing while another lasts.
void start_attachment(const char* settings, model::AttachmentStatus& status, BeginRecording begin,
                      EndRecording end) noexcept;

}  // namespace warpsight::record
