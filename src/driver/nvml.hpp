#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <string_view>

#include "driver/shared_library.hpp"

namespace warpsight::driver {

/// An NVML function that answers FUNCTION_NOT_FOUND where the driver is too old to have it.
template <class Function>
class NvmlFunction {
 public:
  NvmlFunction(const SharedLibrary& library, const char* symbol)
      : function_(library.optional(symbol)) {}

  template <class... Args>
  nvmlReturn_t operator()(Args... args) const {
    return function_ != nullptr ? function_(args...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }

 private:
  Function* function_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a declarator.
#define WARPSIGHT_NVML(member, symbol) \
  NvmlFunction<decltype(symbol)> member { library, #symbol }
// NOLINTEND(bugprone-macro-parentheses)

/// NVML, initialised once and for good. Its functions are safe across threads.
struct Nvml {
  /// Throws Error where there is no usable driver.
  static const Nvml& get();

  /// Throws the Error that fits `result`, unless that is success. `subject` is as in "GPU 3".
  void check(nvmlReturn_t result, std::string_view subject) const;

  SharedLibrary library;
  decltype(&nvmlErrorString) error_string = library.required("nvmlErrorString");
  WARPSIGHT_NVML(init, nvmlInit_v2);
  WARPSIGHT_NVML(driver_version, nvmlSystemGetDriverVersion);
  WARPSIGHT_NVML(cuda_version, nvmlSystemGetCudaDriverVersion);
  WARPSIGHT_NVML(device_count, nvmlDeviceGetCount_v2);
  WARPSIGHT_NVML(handle_by_index, nvmlDeviceGetHandleByIndex_v2);
  WARPSIGHT_NVML(handle_by_uuid, nvmlDeviceGetHandleByUUID);
  WARPSIGHT_NVML(handle_by_bus_id, nvmlDeviceGetHandleByPciBusId_v2);
  WARPSIGHT_NVML(index, nvmlDeviceGetIndex);
  WARPSIGHT_NVML(name, nvmlDeviceGetName);
  WARPSIGHT_NVML(uuid, nvmlDeviceGetUUID);
  WARPSIGHT_NVML(serial, nvmlDeviceGetSerial);
  WARPSIGHT_NVML(architecture, nvmlDeviceGetArchitecture);
  WARPSIGHT_NVML(compute_capability, nvmlDeviceGetCudaComputeCapability);
  WARPSIGHT_NVML(memory_v1, nvmlDeviceGetMemoryInfo);
  WARPSIGHT_NVML(memory_v2, nvmlDeviceGetMemoryInfo_v2);
  WARPSIGHT_NVML(bar1_memory, nvmlDeviceGetBAR1MemoryInfo);
  WARPSIGHT_NVML(utilization, nvmlDeviceGetUtilizationRates);
  WARPSIGHT_NVML(clock, nvmlDeviceGetClockInfo);
  WARPSIGHT_NVML(max_clock, nvmlDeviceGetMaxClockInfo);
  WARPSIGHT_NVML(clock_event_reasons, nvmlDeviceGetCurrentClocksEventReasons);
  WARPSIGHT_NVML(temperature, nvmlDeviceGetTemperatureV);
  WARPSIGHT_NVML(power, nvmlDeviceGetPowerUsage);
  WARPSIGHT_NVML(power_limit, nvmlDeviceGetEnforcedPowerLimit);
  WARPSIGHT_NVML(energy, nvmlDeviceGetTotalEnergyConsumption);
  WARPSIGHT_NVML(fan_count, nvmlDeviceGetNumFans);
  WARPSIGHT_NVML(fan_speed, nvmlDeviceGetFanSpeed_v2);
  WARPSIGHT_NVML(ecc_mode, nvmlDeviceGetEccMode);
  WARPSIGHT_NVML(ecc_errors, nvmlDeviceGetTotalEccErrors);
  WARPSIGHT_NVML(remapped_rows, nvmlDeviceGetRemappedRows);
  WARPSIGHT_NVML(pci, nvmlDeviceGetPciInfo_v3);
  WARPSIGHT_NVML(pcie_generation, nvmlDeviceGetCurrPcieLinkGeneration);
  WARPSIGHT_NVML(max_pcie_generation, nvmlDeviceGetMaxPcieLinkGeneration);
  WARPSIGHT_NVML(pcie_width, nvmlDeviceGetCurrPcieLinkWidth);
  WARPSIGHT_NVML(max_pcie_width, nvmlDeviceGetMaxPcieLinkWidth);
  WARPSIGHT_NVML(nvlink_state, nvmlDeviceGetNvLinkState);
  WARPSIGHT_NVML(nvlink_remote_pci, nvmlDeviceGetNvLinkRemotePciInfo_v2);
  WARPSIGHT_NVML(nvlink_remote_type, nvmlDeviceGetNvLinkRemoteDeviceType);
  WARPSIGHT_NVML(cpu_affinity, nvmlDeviceGetCpuAffinity);
  WARPSIGHT_NVML(memory_affinity, nvmlDeviceGetMemoryAffinity);
  WARPSIGHT_NVML(common_ancestor, nvmlDeviceGetTopologyCommonAncestor);
  WARPSIGHT_NVML(peer_status, nvmlDeviceGetP2PStatus);
  WARPSIGHT_NVML(mig_mode, nvmlDeviceGetMigMode);
  WARPSIGHT_NVML(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
  WARPSIGHT_NVML(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex);
  WARPSIGHT_NVML(gpu_instance_id, nvmlDeviceGetGpuInstanceId);
  WARPSIGHT_NVML(compute_instance_id, nvmlDeviceGetComputeInstanceId);
  // _v2, because the struct of _v3 changed size within driver 535.
  WARPSIGHT_NVML(compute_processes, nvmlDeviceGetComputeRunningProcesses_v2);
  WARPSIGHT_NVML(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v2);
  WARPSIGHT_NVML(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v2);
  WARPSIGHT_NVML(process_utilization, nvmlDeviceGetProcessUtilization);
  WARPSIGHT_NVML(field_values, nvmlDeviceGetFieldValues);
  WARPSIGHT_NVML(pcie_throughput, nvmlDeviceGetPcieThroughput);
  WARPSIGHT_NVML(gpm_allocate, nvmlGpmSampleAlloc);
  WARPSIGHT_NVML(gpm_free, nvmlGpmSampleFree);
  WARPSIGHT_NVML(gpm_sample, nvmlGpmSampleGet);
  WARPSIGHT_NVML(gpm_metrics, nvmlGpmMetricsGet);
  WARPSIGHT_NVML(create_event_set, nvmlEventSetCreate);
  WARPSIGHT_NVML(free_event_set, nvmlEventSetFree);
  WARPSIGHT_NVML(register_events, nvmlDeviceRegisterEvents);
  WARPSIGHT_NVML(wait_for_event, nvmlEventSetWait_v2);
  // The forms that older drivers have in place of two above.
  NvmlFunction<decltype(nvmlDeviceGetCurrentClocksEventReasons)> clock_throttle_reasons{
      library, "nvmlDeviceGetCurrentClocksThrottleReasons"};
  NvmlFunction<nvmlReturn_t(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*)> temperature_v1{
      library, "nvmlDeviceGetTemperature"};
};

#undef WARPSIGHT_NVML

}  // namespace warpsight::driver
