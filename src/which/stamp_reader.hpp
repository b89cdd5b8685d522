#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "warpsight/stamp.cuh"

namespace warpsight::which {

struct StampLine {
  std::uint64_t grid_id = 0;
  std::int64_t time = 0;
  std::optional<std::uint64_t> tag;
  std::optional<std::uint32_t> pid;
  std::uint64_t line = 0;
};

/// Finds the stamps in a program's raw output, wherever they are in a line.
/// Throws Error for a malformed one, naming its line in `name`.
std::vector<StampLine> read_stamps(InputFile& file, const std::string& name);

std::vector<StampLine> as_lines(std::span<const Stamp> stamps);

}  // namespace warpsight::which
