#pragma once

#include "live/board.hpp"
#include "live/prometheus_text.hpp"

namespace warpsight::live {

/// The series of a GPU, of its MIG instances and of the processes on it.
void add_gpu(const GpuReading& gpu, const Latest& latest, PrometheusText& out);
/// Each with a comma before it.
std::string owner_labels(const JobLabels& labels);

}  // namespace warpsight::live
