// Everything that `warpsight devices` shows, read at one moment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "warpsight/device.hpp"

namespace warpsight::device {

/// Each level reads what the one before it does, and more.
enum class Depth { table, identity, details };

struct GpuState {
  unsigned index = 0;
  /// Why the GPU does not answer. Everything below is then empty.
  std::optional<std::string> error;

  std::optional<std::string> name;
  std::optional<std::string> uuid;
  std::optional<ComputeCapability> capability;
  std::optional<PciInfo> pci;
  std::optional<MemoryInfo> memory;
  std::optional<Utilization> utilization;
  std::optional<int> temperature;
  std::optional<double> power;
  std::optional<double> power_limit;

  std::optional<std::string> serial;
  std::optional<DeviceArchitecture> architecture;
  std::optional<BAR1MemoryInfo> bar1;
  std::optional<std::vector<unsigned>> cpu_affinity;

  std::optional<Activity> activity;
  Clocks clocks;
  std::optional<std::vector<ClockLimit>> clock_limits;
  std::optional<double> energy;
  std::optional<std::vector<unsigned>> fans;
  std::optional<EccInfo> ecc;
  std::optional<RemappedRows> remapped_rows;
  PcieLink pcie;
  std::optional<std::vector<NvLink>> nvlinks;
  std::optional<unsigned> numa_node;
  std::optional<std::vector<MigInstance>> mig_instances;
  std::optional<std::vector<ProcessInfo>> processes;
};

struct Connection {
  unsigned from = 0;
  unsigned to = 0;
  PeerLink link;
};

struct Survey {
  Depth depth{};
  DriverInfo driver;
  std::vector<GpuState> gpus;
  /// From each surveyed GPU to every other that answers.
  std::optional<std::vector<Connection>> topology;
};

/// Takes an index, a UUID, a PCI bus id or `cuda:N`. Throws Error.
Device find_device(std::string_view name);

/// Of one GPU, or else of all. Throws Error where there is no driver.
Survey survey(const std::optional<Device>& only, Depth depth, bool with_topology);

}  // namespace warpsight::device
