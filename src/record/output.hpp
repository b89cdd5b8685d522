#pragma once

#include <optional>

#include "trace/control.hpp"
#include "trace/events.hpp"

namespace warpsight::record {

/// Where a recording goes. Only the worker calls it, so it may wait for a disk.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(const trace::Batch& batch) = 0;
  virtual void finish() = 0;
  /// What its user has asked for since the last call.
  virtual std::optional<trace::Request> new_request() { return std::nullopt; }
};

}  // namespace warpsight::record
