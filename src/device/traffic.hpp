// Readings that only `top` and `serve` take.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "warpsight/device.hpp"

namespace warpsight::device {

struct Traffic {
  /// In bytes a second. The driver watches the bus for 20 ms for each.
  std::optional<double> pcie_sent, pcie_received;
  /// The payload of all links, in bytes since the driver was loaded.
  std::optional<double> nvlink_sent, nvlink_received;
  std::optional<double> pcie_replays;
};

/// All three throw Error for a GPU that is lost.
Traffic traffic_of(const Device& gpu);
std::optional<double> memory_temperature(const Device& gpu);
/// By pid, the part of the last seconds in which its kernels ran. An idle process has no entry.
std::optional<std::map<std::uint32_t, double>> process_shares(const Device& gpu);

}  // namespace warpsight::device
