#pragma once

#include <functional>

#include "model/source.hpp"

namespace warpsight::capture {

/// Runs `read` on another thread, a few batches ahead of `sink`, which is called on this one.
/// An exception from either ends both, and comes out here.
void read_ahead(const std::function<void(model::Sink&)>& read, model::Sink& sink);

}  // namespace warpsight::capture
