#include "device/traffic.hpp"

#include <algorithm>
#include <climits>
#include <vector>

#include "base/host.hpp"
#include "device/asking.hpp"

namespace warpsight::device {
namespace {

std::optional<double> field_of(const Device& gpu, unsigned field, unsigned scope = 0,
                               double unit = 1) {
  nvmlFieldValue_t answer{.fieldId = field, .scopeId = scope};
  if (!Asking(gpu).answers(nvml().field_values, 1, &answer) || answer.nvmlReturn != NVML_SUCCESS)
    return std::nullopt;
  const bool is_narrow = answer.valueType == NVML_VALUE_TYPE_UNSIGNED_INT ||
                         answer.valueType == NVML_VALUE_TYPE_SIGNED_INT;
  return unit * static_cast<double>(is_narrow ? answer.value.uiVal : answer.value.ullVal);
}

}  // namespace

Traffic traffic_of(const Device& gpu) {
  constexpr unsigned all_links = UINT_MAX;
  const auto pcie = [&](nvmlPcieUtilCounter_t way) {
    const auto kilobytes = Asking(gpu).value<unsigned>(nvml().pcie_throughput, way);
    return kilobytes ? std::optional(*kilobytes * 1024.0) : std::nullopt;
  };
  return {pcie(NVML_PCIE_UTIL_TX_BYTES), pcie(NVML_PCIE_UTIL_RX_BYTES),
          field_of(gpu, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, all_links, 1024),
          field_of(gpu, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, all_links, 1024),
          field_of(gpu, NVML_FI_DEV_PCIE_REPLAY_COUNTER)};
}

std::optional<double> memory_temperature(const Device& gpu) {
  const auto celsius = field_of(gpu, NVML_FI_DEV_MEMORY_TEMP);
  return celsius > 0 ? celsius : std::nullopt;  // A card with no sensor says 0.
}

std::optional<std::map<std::uint32_t, double>> process_shares(const Device& gpu) {
  constexpr std::int64_t recent_us = 2'000'000;
  std::vector<nvmlProcessUtilizationSample_t> samples(1024);
  auto count = static_cast<unsigned>(samples.size());
  const auto since = static_cast<unsigned long long>(now_ns() / 1000 - recent_us);
  const nvmlReturn_t result =
      nvml().process_utilization(Asking(gpu).handle(), samples.data(), &count, since);
  if (result != NVML_SUCCESS && result != NVML_ERROR_NOT_FOUND) return std::nullopt;
  samples.resize(result == NVML_SUCCESS ? std::min<std::size_t>(count, samples.size()) : 0);
  std::ranges::sort(samples, {}, &nvmlProcessUtilizationSample_t::timeStamp);
  std::map<std::uint32_t, double> shares;
  for (const auto& sample : samples) shares[sample.pid] = sample.smUtil / 100.0;
  return shares;
}

}  // namespace warpsight::device
