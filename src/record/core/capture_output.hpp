#pragma once

#include <filesystem>

#include "base/worker.hpp"
#include "capture/capture_writer.hpp"
#include "model/record_options.hpp"
#include "record/core/output.hpp"

namespace warpsight::record {

/// This process's part of the capture that `warpsight run` made.
///
/// Its files are touched only by a thread with a descriptor table of its own. So the program cannot
/// close, reuse, inherit or run out of our descriptors, or drop our lock. That thread also blocks
/// signals, so a file size limit cannot end the program.
class CaptureOutput : public Output {
 public:
  /// Throws capture::CannotCreateSegment.
  CaptureOutput(std::filesystem::path folder, const model::RecordOptions& options,
                model::Dictionary& dictionary);

  void write(const model::Batch& batch) override;
  void finish() override;
  void end_window() override;
  /// Whether anyone holds the lock of that file in the capture.
  bool is_locked(const char* file);
  /// After `finish`. Its files and its thread go.
  void close();
  std::optional<capture::Request> new_request() override;
  void refuse(std::string_view reason) override;

 private:
  std::filesystem::path folder_;
  model::Dictionary* dictionary_;
  Worker* file_thread_;  // A Worker is never destroyed.
  std::optional<capture::CaptureWriter> writer_;
  std::optional<capture::ControlReader> control_;
};

}  // namespace warpsight::record
