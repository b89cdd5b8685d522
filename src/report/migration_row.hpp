#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpsight/lines.hpp"

namespace warpsight::report {

struct Migrated {
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_from_device = 0;
  std::uint64_t bytes_between_devices = 0;
  std::uint64_t faults = 0;
  /// For which a kernel or the host stood still, or a prefetch ran.
  std::uint64_t time = 0;

  void add(const Migrated& more) {
    bytes_to_device += more.bytes_to_device;
    bytes_from_device += more.bytes_from_device;
    bytes_between_devices += more.bytes_between_devices;
    faults += more.faults;
    time += more.time;
  }
};

/// Who had the pages moved.
enum class Mover : std::uint8_t { kernel, host, prefetch };

struct MigrationCause : Migrated {
  Mover mover{};
  /// The line that touched the memory, or that launched the kernel.
  Place place;
  std::optional<std::string> kernel;
};

/// The managed memory of one line.
struct MigrationRow : Migrated {
  Place place;
  std::vector<MigrationCause> causes;  // Longest first.
};

}  // namespace warpsight::report
