#pragma once

#include "trace/events.hpp"

namespace warpsight::record {

/// Where a recording goes. Only the worker calls it, so it may wait for a disk.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(const trace::Batch& batch) = 0;
  virtual void finish() = 0;
};

}  // namespace warpsight::record
