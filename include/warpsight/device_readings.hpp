// What a Device answers. Sizes are bytes. A reading that the GPU does not give is empty, never 0.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "warpsight/architecture.hpp"

namespace warpsight {

enum class DeviceArchitecture {
  Unknown,   ///< NVML does not know it.
  Unlisted,  ///< NVML knows it, but this release of Warpsight does not.
  Kepler,
  Maxwell,
  Pascal,
  Volta,
  Turing,
  Ampere,
  Ada,
  Hopper,
  Blackwell,
  Rubin,
};
/// `Hopper`.
WARPSIGHT_API std::string_view to_string(DeviceArchitecture architecture);

struct DriverInfo {
  std::optional<std::string> version;
  /// The newest CUDA that the driver supports.
  std::optional<CudaVersion> cuda_version;
};

struct PciInfo {
  std::string bus_id;  ///< `00000000:3B:00.0`.
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned vendor_id = 0;
  unsigned device_id = 0;
  unsigned subsystem_id = 0;
};

struct MemoryInfo {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
  /// Empty before driver 510, where `used` includes it.
  std::optional<std::uint64_t> reserved;
};

struct BAR1MemoryInfo {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  std::uint64_t used = 0;
};

/// The percent of NVML's last period in which any kernel ran, and in which memory was accessed.
struct Utilization {
  unsigned gpu = 0;
  unsigned memory = 0;
};

/// How full the GPU was, in percent of its peak.
struct Activity {
  std::optional<double> sm;
  std::optional<double> tensor;
  std::optional<double> dram;
};

struct Clocks {
  std::optional<unsigned> sm_mhz;
  std::optional<unsigned> max_sm_mhz;
  std::optional<unsigned> memory_mhz;
  std::optional<unsigned> max_memory_mhz;
};

/// Why clocks are below their maximum.
enum class ClockLimit {
  idle,
  application_setting,
  power_cap,
  hardware_slowdown,
  sync_boost,
  software_thermal,
  hardware_thermal,
  power_brake,
  display_setting,
  /// A reason that this release does not know.
  other,
  board_limit,
  reliability,
};
WARPSIGHT_API std::string_view to_string(ClockLimit limit);

/// The counts are since the driver was loaded.
struct EccInfo {
  bool enabled = false;
  std::optional<std::uint64_t> corrected;
  std::optional<std::uint64_t> uncorrected;
};

struct RemappedRows {
  unsigned correctable = 0;
  unsigned uncorrectable = 0;
  bool pending = false;  ///< The GPU needs a reset.
  bool failed = false;
};

struct PcieLink {
  std::optional<unsigned> generation;
  std::optional<unsigned> max_generation;
  std::optional<unsigned> width;
  std::optional<unsigned> max_width;
};

struct NvLink {
  unsigned link = 0;
  bool active = false;
  bool to_switch = false;
  std::optional<std::string> remote_bus_id;
};

struct MigInstance {
  std::optional<unsigned> gpu_instance_id;
  std::optional<unsigned> compute_instance_id;
  std::optional<std::string> uuid;  ///< With its `MIG-`, as CUDA_VISIBLE_DEVICES takes it.
  std::optional<std::string> name;
  std::optional<MemoryInfo> memory_info;
};

struct ProcessInfo {
  std::uint32_t pid = 0;
  /// Empty inside a pid namespace, such as a container, where `pid` may be the host's.
  std::optional<std::string> name;
  std::optional<std::uint64_t> used_memory;
  std::optional<unsigned> gpu_instance_id;
  bool compute = false;
  bool graphics = false;
};

/// The farthest hop between two GPUs over PCIe.
enum class PciePath { same_board, one_switch, several_switches, host_bridge, numa_node, system };
WARPSIGHT_API std::string_view to_string(PciePath path);

struct PeerLink {
  std::optional<PciePath> pcie_path;
  /// Active NVLinks between the two, direct or through switches.
  std::optional<unsigned> nvlinks;
  /// Whether the first can read the second's memory.
  std::optional<bool> peer_access;
};

}  // namespace warpsight
