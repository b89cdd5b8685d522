#pragma once

#include <filesystem>

#include "record/output.hpp"
#include "trace/capture_writer.hpp"

namespace warpsight::record {

/// This process's part of the capture that `warpsight run` made.
class CaptureOutput : public Output {
 public:
  CaptureOutput(const std::filesystem::path& folder, trace::Dictionary& dictionary);

  void write(const trace::Batch& batch) override { writer_.write(batch); }
  void finish() override;
  std::optional<trace::Request> new_request() override { return control_.poll(); }

 private:
  trace::CaptureWriter writer_;
  trace::ControlReader control_;
};

}  // namespace warpsight::record
