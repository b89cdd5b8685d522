// A GPU's memory, load and health.
#include "device/asking.hpp"

namespace warpsight {

using device::Asking;
using device::nvml;

namespace {

template <class Number>
std::optional<double> from_thousandths(std::optional<Number> number) {
  return number ? std::optional(static_cast<double>(*number) / 1000) : std::nullopt;
}

}  // namespace

std::optional<MemoryInfo> Asking::memory() const {
  if (nvmlMemory_v2_t apart{.version = nvmlMemory_v2}; answers(nvml().memory_v2, &apart)) {
    return MemoryInfo{apart.total, apart.free, apart.used, apart.reserved};
  }
  const auto together = value<nvmlMemory_t>(nvml().memory_v1);
  if (!together) return std::nullopt;
  return MemoryInfo{together->total, together->free, together->used};
}

std::optional<MemoryInfo> Device::memory_info() const { return Asking(*this).memory(); }

std::optional<BAR1MemoryInfo> Device::bar1_memory_info() const {
  const auto memory = Asking(*this).value<nvmlBAR1Memory_t>(nvml().bar1_memory);
  if (!memory) return std::nullopt;
  return BAR1MemoryInfo{memory->bar1Total, memory->bar1Free, memory->bar1Used};
}

std::optional<Utilization> Device::utilization() const {
  const auto use = Asking(*this).value<nvmlUtilization_t>(nvml().utilization);
  if (!use) return std::nullopt;
  return Utilization{use->gpu, use->memory};
}

Clocks Device::clocks() const {
  const Asking ask(*this);
  return {ask.value<unsigned>(nvml().clock, NVML_CLOCK_SM),
          ask.value<unsigned>(nvml().max_clock, NVML_CLOCK_SM),
          ask.value<unsigned>(nvml().clock, NVML_CLOCK_MEM),
          ask.value<unsigned>(nvml().max_clock, NVML_CLOCK_MEM)};
}

std::optional<std::vector<ClockLimit>> Device::clock_limits() const {
  const Asking ask(*this);
  unsigned long long bits = 0;
  if (!ask.answers(nvml().clock_event_reasons, &bits) &&
      !ask.answers(nvml().clock_throttle_reasons, &bits)) {
    return std::nullopt;
  }
  using enum ClockLimit;
  constexpr auto meanings = std::to_array<std::pair<unsigned long long, ClockLimit>>({
      {nvmlClocksEventReasonGpuIdle, idle},
      {nvmlClocksEventReasonApplicationsClocksSetting, application_setting},
      {nvmlClocksEventReasonSwPowerCap, power_cap},
      {nvmlClocksThrottleReasonHwSlowdown, hardware_slowdown},
      {nvmlClocksEventReasonSyncBoost, sync_boost},
      {nvmlClocksEventReasonSwThermalSlowdown, software_thermal},
      {nvmlClocksThrottleReasonHwThermalSlowdown, hardware_thermal},
      {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, power_brake},
      {nvmlClocksEventReasonDisplayClockSetting, display_setting},
      {0x200, board_limit},  // These two are newer than CUDA 13.0's header.
      {0x400, reliability},
      {~0ULL, other},
  });
  std::vector<ClockLimit> limits;
  for (const auto& [mask, limit] : meanings) {
    if ((bits & mask) != 0) limits.push_back(limit);
    bits &= ~mask;
  }
  return limits;
}

std::string_view to_string(ClockLimit limit) {
  constexpr std::array names{"idle",
                             "application_setting",
                             "power_cap",
                             "hardware_slowdown",
                             "sync_boost",
                             "software_thermal",
                             "hardware_thermal",
                             "power_brake",
                             "display_setting",
                             "other",
                             "board_limit",
                             "reliability"};
  return names.at(static_cast<std::size_t>(limit));
}

std::optional<int> Device::temperature_celsius() const {
  const Asking ask(*this);
  nvmlTemperature_t reading{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  if (ask.answers(nvml().temperature, &reading)) return reading.temperature;
  return ask.value<unsigned>(nvml().temperature_v1, NVML_TEMPERATURE_GPU);
}

std::optional<double> Device::power_watts() const {
  return from_thousandths(Asking(*this).value<unsigned>(nvml().power));
}

std::optional<double> Device::power_limit_watts() const {
  return from_thousandths(Asking(*this).value<unsigned>(nvml().power_limit));
}

std::optional<double> Device::energy_joules() const {
  return from_thousandths(Asking(*this).value<unsigned long long>(nvml().energy));
}

std::optional<std::vector<unsigned>> Device::fan_percents() const {
  const Asking ask(*this);
  const auto fans = ask.value<unsigned>(nvml().fan_count);
  std::vector<unsigned> percents;
  // Old drivers cannot count fans, but refuse the number of one that is not there.
  while (percents.size() < fans.value_or(16)) {
    const auto percent =
        ask.value<unsigned>(nvml().fan_speed, static_cast<unsigned>(percents.size()));
    if (!percent) break;
    percents.push_back(*percent);
  }
  return percents.empty() ? std::nullopt : std::optional(percents);
}

std::optional<EccInfo> Device::ecc() const {
  const Asking ask(*this);
  nvmlEnableState_t mode{};
  nvmlEnableState_t after_reboot{};
  if (!ask.answers(nvml().ecc_mode, &mode, &after_reboot)) return std::nullopt;
  const auto count = [&](nvmlMemoryErrorType_t type) {
    return ask.value<unsigned long long>(nvml().ecc_errors, type, NVML_VOLATILE_ECC);
  };
  return EccInfo{mode == NVML_FEATURE_ENABLED, count(NVML_MEMORY_ERROR_TYPE_CORRECTED),
                 count(NVML_MEMORY_ERROR_TYPE_UNCORRECTED)};
}

std::optional<RemappedRows> Device::remapped_rows() const {
  std::array<unsigned, 4> answer{};
  auto& [correctable, uncorrectable, pending, failed] = answer;
  if (!Asking(*this).answers(nvml().remapped_rows, &correctable, &uncorrectable, &pending,
                             &failed)) {
    return std::nullopt;
  }
  return RemappedRows{correctable, uncorrectable, pending != 0, failed != 0};
}

}  // namespace warpsight
