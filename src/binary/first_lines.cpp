#include "binary/first_lines.hpp"

#include <filesystem>
#include <vector>

#include "binary/bytes.hpp"

namespace warpsight::binary {
namespace {

class DwarfCursor {
 public:
  explicit DwarfCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) corrupt("a line table ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <class Plain = std::uint8_t>
  Plain get() {
    Plain value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }
  /// LEB128. A negative number comes as its two's complement.
  std::uint64_t number(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const std::uint64_t byte = get();
      value |= (byte & 0x7fU) << shift;
      if (byte >= 0x80) continue;
      return is_signed && byte >= 0x40 ? value | ~std::uint64_t{0} << (shift + 7) : value;
    }
    corrupt("a line table has too long a number");
  }

 private:
  std::string_view rest_;
};

struct LineHeader {
  std::int8_t line_base = 0;
  std::uint8_t line_range = 0;
  std::string_view operand_counts;  // Of the standard opcodes, from 1.
  std::vector<std::pair<std::string_view, std::string_view>> files{{}};  // With their folders.
};

LineHeader read_line_header(DwarfCursor header, unsigned version) {
  LineHeader result;
  header.take(version == 4 ? 3 : 2);
  result.line_base = header.get<std::int8_t>();
  result.line_range = header.get();
  result.operand_counts = header.take(std::uint64_t{header.get()} - 1);
  if (result.line_range == 0) corrupt("a line table has no range");
  std::vector<std::string_view> folders{{}};
  while (!folders.emplace_back(header.text()).empty()) {
  }
  for (std::string_view name = header.text(); !name.empty(); name = header.text()) {
    result.files.emplace_back(folders[std::min<std::size_t>(header.number(), folders.size() - 1)],
                              name);
    header.number();
    header.number();
  }
  return result;
}

void read_sequences(DwarfCursor program, const LineHeader& header, const char* section,
                    std::map<std::uint64_t, FirstLine>& lines) {
  enum : std::uint8_t { extended, copy, advance_line = 3, set_file, fixed_advance = 9 };
  enum : std::uint8_t { end_sequence = 1, set_address };
  constexpr std::size_t longest_path = 4096;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
  std::uint64_t address_at = 0;
  while (!program.rest().empty()) {
    const std::size_t opcode = program.get();
    const bool is_special = opcode > header.operand_counts.size();
    if (is_special) {
      line += header.line_base + (opcode - header.operand_counts.size() - 1) % header.line_range;
    } else if (opcode == extended) {
      const std::string_view body = program.take(program.number());
      if (body.starts_with(end_sequence)) file = line = 1;
      if (body.starts_with(set_address)) address_at = &body.front() + 1 - section;
    } else if (opcode == advance_line) {
      line += program.number(true);
    } else if (opcode == set_file) {
      file = program.number();
    } else if (opcode == fixed_advance) {
      program.take(2);
    } else {
      for (char left = header.operand_counts[opcode - 1]; left > 0; --left) program.number();
    }
    if ((!is_special && opcode != copy) || address_at == 0 || file >= header.files.size()) continue;
    const auto& [folder, name] = header.files[file];
    if (folder.size() + name.size() > longest_path) corrupt("a line table has too long a path");
    lines[address_at] = {(std::filesystem::path(folder) / name).lexically_normal(),
                         static_cast<std::uint32_t>(line)};
    address_at = 0;
  }
}

}  // namespace

std::map<std::uint64_t, FirstLine> first_lines(std::string_view debug_line) {
  std::map<std::uint64_t, FirstLine> lines;
  for (DwarfCursor units(debug_line); !units.rest().empty();) {
    DwarfCursor unit(units.take(units.get<std::uint32_t>()));
    const unsigned version = unit.get<std::uint16_t>();
    if (version < 2 || version > 4) continue;
    const LineHeader header =
        read_line_header(DwarfCursor(unit.take(unit.get<std::uint32_t>())), version);
    read_sequences(unit, header, debug_line.begin(), lines);
  }
  return lines;
}

}  // namespace warpsight::binary
