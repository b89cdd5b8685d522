#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warpsight/device_readings.hpp"

namespace warpsight {

/// A GPU's number in NVML and nvidia-smi.
struct NvmlIndex {
  constexpr explicit NvmlIndex(unsigned index) : value(index) {}
  unsigned value;
  friend constexpr auto operator<=>(NvmlIndex, NvmlIndex) = default;
};

/// A GPU's number in this process's CUDA, which CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER change.
struct CudaOrdinal {
  constexpr explicit CudaOrdinal(unsigned ordinal) : value(ordinal) {}
  unsigned value;
  friend constexpr auto operator<=>(CudaOrdinal, CudaOrdinal) = default;
};

class WARPSIGHT_API Uuid {
 public:
  /// With or without `GPU-`, in any letter case. Throws Error if it is malformed.
  explicit Uuid(std::string_view text);
  /// The five groups of hexadecimal digits, in lower case.
  [[nodiscard]] const std::string& str() const { return digits_; }
  [[nodiscard]] std::string prefixed() const { return "GPU-" + digits_; }
  friend bool operator==(const Uuid&, const Uuid&) = default;

 private:
  std::string digits_;
};

class WARPSIGHT_API PciBusId {
 public:
  /// `[DOMAIN:]BUS:DEVICE[.FUNCTION]`, in hexadecimal. Throws Error if it is malformed.
  explicit PciBusId(std::string_view text);
  /// In NVML's form, `00000000:3B:00.0`.
  [[nodiscard]] const std::string& str() const { return text_; }
  friend bool operator==(const PciBusId&, const PciBusId&) = default;

 private:
  std::string text_;
};

/// Throws Error where there is no driver.
WARPSIGHT_API DriverInfo driver_info();

/// A physical GPU, through NVML. It is cheap to copy and safe across threads, changes no setting,
/// and creates no CUDA context. Each call asks the driver anew.
///
/// The constructors throw Error for a GPU that is absent, forbidden or lost. After that, a reading
/// throws only if the GPU is lost; one that is not available is empty.
class WARPSIGHT_API Device {
 public:
  explicit Device(NvmlIndex index);
  explicit Device(const Uuid& uuid);
  explicit Device(const PciBusId& bus_id);
  /// Initialises CUDA, which a forked child then cannot use. A MIG instance gives its GPU.
  explicit Device(CudaOrdinal ordinal);

  /// Includes GPUs that are lost or forbidden.
  static unsigned count();
  /// Leaves out GPUs that are lost or forbidden.
  static std::vector<Device> get_all_devices();

  [[nodiscard]] NvmlIndex index() const { return index_; }
  /// Empty if this process's CUDA does not see it. Initialises CUDA.
  [[nodiscard]] std::optional<CudaOrdinal> cuda_ordinal() const;
  /// The `nvmlDevice_t`.
  [[nodiscard]] void* handle() const { return handle_; }

  [[nodiscard]] const std::string& uuid() const { return uuid_.str(); }
  [[nodiscard]] std::string prefixed_uuid() const { return uuid_.prefixed(); }
  [[nodiscard]] std::optional<std::string> name() const;
  [[nodiscard]] std::optional<std::string> serial() const;
  [[nodiscard]] DeviceArchitecture architecture() const;
  [[nodiscard]] std::optional<ComputeCapability> cuda_compute_capability() const;

  [[nodiscard]] std::optional<MemoryInfo> memory_info() const;
  [[nodiscard]] std::optional<BAR1MemoryInfo> bar1_memory_info() const;
  [[nodiscard]] std::optional<Utilization> utilization() const;
  /// Waits for `period`, or for 110 ms if that is longer. Hopper and later.
  [[nodiscard]] std::optional<Activity> measure_activity(
      std::chrono::milliseconds period = {}) const;
  [[nodiscard]] Clocks clocks() const;
  [[nodiscard]] std::optional<std::vector<ClockLimit>> clock_limits() const;
  [[nodiscard]] std::optional<int> temperature_celsius() const;
  [[nodiscard]] std::optional<double> power_watts() const;
  [[nodiscard]] std::optional<double> power_limit_watts() const;
  /// Since the driver was loaded.
  [[nodiscard]] std::optional<double> energy_joules() const;
  [[nodiscard]] std::optional<std::vector<unsigned>> fan_percents() const;
  [[nodiscard]] std::optional<EccInfo> ecc() const;
  [[nodiscard]] std::optional<RemappedRows> remapped_rows() const;

  [[nodiscard]] std::optional<PciInfo> pci_info() const;
  [[nodiscard]] PcieLink pcie_link() const;
  [[nodiscard]] std::optional<std::vector<NvLink>> nvlinks() const;
  /// The CPUs nearest to it, in rising order.
  [[nodiscard]] std::optional<std::vector<unsigned>> cpu_affinity() const;
  /// The host's NUMA node nearest to it. Empty where several are equally near.
  [[nodiscard]] std::optional<unsigned> numa_node() const;
  [[nodiscard]] PeerLink link_to(const Device& other) const;

  /// Empty where MIG is off or unsupported; an empty list where it is on and has no instances.
  [[nodiscard]] std::optional<std::vector<MigInstance>> mig_instances() const;
  [[nodiscard]] std::optional<std::vector<ProcessInfo>> processes() const;

  friend bool operator==(const Device& a, const Device& b) { return a.uuid_ == b.uuid_; }

 private:
  NvmlIndex index_;
  void* handle_;
  Uuid uuid_;
};

}  // namespace warpsight
