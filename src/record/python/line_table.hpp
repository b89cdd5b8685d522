// CPython's tables from an instruction to its line. Both give 0 for an instruction that has no
// line, and for a table that is damaged. An instruction is counted in units of two bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpsight::record::python {

/// The table of 3.10: pairs of a length and a change of line.
std::uint32_t line_in_pairs(std::string_view table, std::int32_t first_line,
                            std::uint64_t instruction);
/// The table of 3.11 and later, which also has columns.
std::uint32_t line_in_locations(std::string_view table, std::int32_t first_line,
                                std::uint64_t instruction);

}  // namespace warpsight::record::python
