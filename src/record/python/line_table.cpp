#include "record/python/line_table.hpp"

#include <limits>

namespace warpsight::record::python {
namespace {

std::uint32_t valid_line(std::int64_t line) {
  const bool valid = line > 0 && line <= std::numeric_limits<std::int32_t>::max();
  return valid ? static_cast<std::uint32_t>(line) : 0;
}

// Six bits a byte, lowest first, with the sign in the lowest of all.
std::int64_t signed_varint(std::string_view bytes) {
  std::uint64_t value = 0;
  unsigned shift = 0;
  for (const unsigned char byte : bytes.substr(0, 6)) {
    value |= std::uint64_t{byte & 63U} << shift;
    shift += 6;
    if ((byte & 64U) == 0) break;
  }
  const auto size = static_cast<std::int64_t>(value >> 1U);
  return (value & 1U) != 0 ? -size : size;
}

}  // namespace

std::uint32_t line_in_pairs(std::string_view table, std::int32_t first_line,
                            std::uint64_t instruction) {
  constexpr int no_line = -128;
  std::int64_t line = first_line;
  std::uint64_t end = 0;
  for (std::size_t at = 0; at + 1 < table.size(); at += 2) {
    const int byte = static_cast<unsigned char>(table[at + 1]);
    const int change = byte < 128 ? byte : byte - 256;
    end += static_cast<unsigned char>(table[at]);
    if (change != no_line) line += change;
    if (instruction < end / 2) return change == no_line ? 0 : valid_line(line);
  }
  return 0;
}

std::uint32_t line_in_locations(std::string_view table, std::int32_t first_line,
                                std::uint64_t instruction) {
  enum Form : unsigned { same_line = 10, no_columns = 13, long_form = 14, no_location = 15 };
  std::int64_t line = first_line;
  std::uint64_t end = 0;
  for (std::size_t at = 0; at < table.size(); ++at) {
    const auto byte = static_cast<unsigned char>(table[at]);
    if (byte < 128) continue;  // Only the first byte of an entry has its top bit set.
    const unsigned form = (byte >> 3U) & 15U;
    if (form == no_columns || form == long_form) {
      line += signed_varint(table.substr(at + 1));
    } else if (form > same_line && form < no_columns) {
      line += form - same_line;
    }
    end += (byte & 7U) + 1;
    if (instruction < end) return form == no_location ? 0 : valid_line(line);
  }
  return 0;
}

}  // namespace warpsight::record::python
