#pragma once

#include <functional>

#include "trace/source.hpp"

namespace warpsight::trace {

/// Runs `read` on another thread, a few batches ahead of `sink`, which is called on this one.
/// An exception from either ends both, and comes out here.
void read_ahead(const std::function<void(Sink&)>& read, Sink& sink);

}  // namespace warpsight::trace
