#pragma once

#include <filesystem>

#include "capture/capture_writer.hpp"
#include "model/record_options.hpp"
#include "record/core/output.hpp"

namespace warpsight::record {

/// This process's part of the capture that `warpsight run` made.
class CaptureOutput : public Output {
 public:
  CaptureOutput(const std::filesystem::path& folder, const model::RecordOptions& options,
                model::Dictionary& dictionary);

  void write(const model::Batch& batch) override { writer_.write(batch); }
  void finish() override;
  std::optional<capture::Request> new_request() override { return control_.poll(); }

 private:
  capture::CaptureWriter writer_;
  capture::ControlReader control_;
};

}  // namespace warpsight::record
