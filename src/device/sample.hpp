#pragma once

#include "model/events.hpp"
#include "warpsight/device.hpp"

namespace warpsight::device {

/// The reading that a recording keeps. Its `device` is the NVML index. Throws Error if the GPU is
/// lost.
model::Sample sample_of(const Device& gpu);

}  // namespace warpsight::device
