#pragma once

#include <optional>

#include "capture/control.hpp"
#include "model/events.hpp"

namespace warpsight::record {

/// Where a recording goes. Only the worker calls it, so it may wait for a disk.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(const model::Batch& batch) = 0;
  virtual void finish() = 0;
  /// Ends it with the reason why the process cannot be recorded.
  virtual void refuse(std::string_view) { finish(); }
  /// What its user has asked for since the last call.
  virtual std::optional<capture::Request> new_request() { return std::nullopt; }
  /// The window that its user asked for is over, and all of it has been written.
  virtual void end_window() {}
};

}  // namespace warpsight::record
