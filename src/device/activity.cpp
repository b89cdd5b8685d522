// SM, tensor and DRAM activity, from two samples of NVML's GPU performance monitoring (GPM).
#include <algorithm>
#include <cmath>
#include <memory>
#include <thread>

#include "device/asking.hpp"

namespace warpsight {

using device::Asking;
using device::nvml;

namespace {

// NVML wants its samples more than 100 ms apart.
constexpr std::chrono::milliseconds shortest_period{110};

struct FreeSample {
  void operator()(nvmlGpmSample_t sample) const { nvml().gpm_free(sample); }
};
using GpmSample = std::unique_ptr<std::remove_pointer_t<nvmlGpmSample_t>, FreeSample>;

GpmSample take_sample(const Device& gpu) {
  nvmlGpmSample_t made = nullptr;
  if (nvml().gpm_allocate(&made) != NVML_SUCCESS) return nullptr;
  GpmSample sample(made);
  return Asking(gpu).answers(nvml().gpm_sample, made) ? std::move(sample) : nullptr;
}

std::optional<double> percent_of(const nvmlGpmMetric_t& metric) {
  if (metric.nvmlReturn != NVML_SUCCESS || !std::isfinite(metric.value)) return std::nullopt;
  return metric.value;
}

}  // namespace

std::optional<Activity> Device::measure_activity(std::chrono::milliseconds period) const {
  const GpmSample before = take_sample(*this);
  if (!before) return std::nullopt;
  std::this_thread::sleep_for(std::max(period, shortest_period));
  const GpmSample after = take_sample(*this);
  if (!after) return std::nullopt;
  nvmlGpmMetricsGet_t query{NVML_GPM_METRICS_GET_VERSION, 3, before.get(), after.get()};
  query.metrics[0].metricId = NVML_GPM_METRIC_SM_UTIL;
  query.metrics[1].metricId = NVML_GPM_METRIC_ANY_TENSOR_UTIL;
  query.metrics[2].metricId = NVML_GPM_METRIC_DRAM_BW_UTIL;
  if (nvml().gpm_metrics(&query) != NVML_SUCCESS) return std::nullopt;
  return Activity{percent_of(query.metrics[0]), percent_of(query.metrics[1]),
                  percent_of(query.metrics[2])};
}

}  // namespace warpsight
