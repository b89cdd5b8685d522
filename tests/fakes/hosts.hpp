// The hosts that the fake NVML can be. FAKE_HOST chooses one, and the default is "hgx".
#pragma once

#include <nvml.h>

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "identity.hpp"

namespace fake {

struct Board {
  const char* name = gpu_name;
  unsigned architecture = NVML_DEVICE_ARCH_HOPPER;
  int capability = 90;
  /// Has a serial, ECC and GPM, and no fans.
  bool data_centre = true;
  bool own_memory = true;
  bool mig = false;
  unsigned switch_links = 0;
  /// Bridged to its neighbour: 0 to 1, 2 to 3.
  unsigned bridge_links = 0;
  /// What getting its handle gives, and what everything gives after that.
  nvmlReturn_t on_open = NVML_SUCCESS;
  nvmlReturn_t on_reading = NVML_SUCCESS;
};

inline const std::vector<Board>& boards() {
  static const Board geforce{"NVIDIA GeForce RTX 3090", NVML_DEVICE_ARCH_AMPERE, 86, false};
  static const Board bridged{.bridge_links = 4};
  static const std::map<std::string, std::vector<Board>> hosts{
      {"hgx", std::vector<Board>(8, {.switch_links = 18})},
      {"bridged", std::vector<Board>(4, bridged)},
      {"mig", {{"NVIDIA A100-SXM4-40GB", NVML_DEVICE_ARCH_AMPERE, 80, true, true, true}}},
      {"geforce", {geforce, geforce}},
      {"unified", {{"NVIDIA GB10", NVML_DEVICE_ARCH_BLACKWELL, 121, false, false}}},
      {"future", {{.architecture = 99}, {.architecture = NVML_DEVICE_ARCH_UNKNOWN}}},
      {"failing",
       {{.on_open = NVML_ERROR_GPU_IS_LOST},
        {.on_open = NVML_ERROR_NO_PERMISSION},
        {.on_reading = NVML_ERROR_GPU_IS_LOST},
        {}}},
      {"empty", {}}};
  const char* chosen = std::getenv("FAKE_HOST");
  return hosts.at(chosen != nullptr ? chosen : "hgx");
}

}  // namespace fake
