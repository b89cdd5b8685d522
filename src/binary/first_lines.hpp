// The first row of each function in a cubin's DWARF line table. Libraries for DWARF refuse these
// tables, which have opcodes of NVIDIA's own and give every function the address 0.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace warpsight::binary {

struct FirstLine {
  std::string file;
  std::uint32_t line = 0;
};

/// By the offset of each sequence's address, which a relocation ties to its function. Throws
/// Unreadable.
std::map<std::uint64_t, FirstLine> first_lines(std::string_view debug_line);

}  // namespace warpsight::binary
