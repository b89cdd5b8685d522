#include "binary/cubin_kernels.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "binary/elf.hpp"
#include "binary/first_lines.hpp"

namespace warpsight::binary {
namespace {

enum class Attribute : std::uint8_t {
  frame_bytes = 0x11,
  stack_bytes = 0x12,  // With those of the functions that it calls.
  registers = 0x2f,
  toolkit = 0x37,
  annotations = 0x55,
};
constexpr std::uint64_t instruction_bytes = 16;

template <class Plain>
Plain plain_at(std::string_view bytes, std::uint64_t offset) {
  Plain value{};
  if (offset > bytes.size() || bytes.size() - offset < sizeof value) corrupt("a table ends early");
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

/// Only those that have a value of their own length.
template <class Visitor>
void for_each_attribute(std::string_view info, const Visitor& visit) {
  constexpr char sized = 4;
  while (info.size() >= 4) {
    const std::size_t size = info[0] == sized ? plain_at<std::uint16_t>(info, 2) : 0;
    if (size > 0) visit(static_cast<Attribute>(info[1]), info.substr(4, size));
    info.remove_prefix(std::min(4 + size, info.size()));
  }
}

// A spill has a fixed place in the frame, whose register is R1. An array is in the frame only
// because some access has no fixed place, and then the two cannot be told apart.
std::optional<std::uint32_t> spills_in_code(std::string_view code) {
  constexpr std::uint32_t store_local = 0x387;
  constexpr std::uint32_t load_local = 0x983;
  std::uint32_t stores = 0;
  std::uint32_t loads = 0;
  for (std::size_t at = 0; at + instruction_bytes <= code.size(); at += instruction_bytes) {
    const auto word = plain_at<std::uint32_t>(code, at);
    const std::uint32_t opcode = word & 0xfffU;
    if (opcode != store_local && opcode != load_local) continue;
    if (word >> 24U != 1) return std::nullopt;
    ++(opcode == load_local ? loads : stores);
  }
  return loads > 0 ? loads + stores : 0;
}

class Cubin {
 public:
  explicit Cubin(std::string_view bytes) : storage_(bytes), elf_(Bytes(storage_)) {
    for (const Section& section : elf_.sections()) sections_.emplace(section.name, section.bytes);
  }

  std::vector<CubinKernel> kernels() {
    read_sizes();
    read_lines();
    const std::string symbols = read(".symtab");
    const std::string names = read(".strtab");
    std::vector<CubinKernel> kernels;
    std::uint64_t text_bytes = 0;
    for (auto& [symbol, kernel] : by_symbol_) {
      const std::size_t name = plain_at<Elf64_Sym>(symbols, symbol * sizeof(Elf64_Sym)).st_name;
      if (name >= names.size()) corrupt("a symbol has no name");
      kernel.name = names.c_str() + name;
      const auto text = sections_.find(".text." + kernel.name);
      if (text != sections_.end()) text_bytes += text->second.size();
      text_bytes += kernel.name.size();
      if (text_bytes > storage_.size()) corrupt("its kernels overlap");
      if (text == sections_.end()) continue;
      count_spills(kernel, text->second);
      kernels.push_back(std::move(kernel));
    }
    return kernels;
  }

 private:
  [[nodiscard]] std::string read(const std::string& name) const {
    const auto section = sections_.find(name);
    return section != sections_.end() ? section->second.read(0, section->second.size()) : "";
  }

  void read_sizes() {
    for_each_attribute(read(".nv.info"), [this](Attribute attribute, std::string_view value) {
      using enum Attribute;
      if (attribute != registers && attribute != frame_bytes && attribute != stack_bytes) return;
      CubinKernel& kernel = by_symbol_[plain_at<std::uint32_t>(value, 0)];
      // A recursive function's stack has no size, which is -1.
      const auto amount = static_cast<std::uint32_t>(std::max(plain_at<std::int32_t>(value, 4), 0));
      std::uint32_t& field = attribute == registers ? kernel.registers : kernel.local_bytes;
      field = std::max(field, amount);
    });
  }

  void read_lines() {
    const auto lines = first_lines(read(".debug_line"));
    for (const auto& [name, size] : {std::pair(".rela.debug_line", sizeof(Elf64_Rela)),
                                     std::pair(".rel.debug_line", sizeof(Elf64_Rel))}) {
      const std::string relocations = read(name);
      for (std::size_t at = 0; at < relocations.size(); at += size) {
        const auto relocation = plain_at<Elf64_Rel>(relocations, at);
        const auto kernel = by_symbol_.find(ELF64_R_SYM(relocation.r_info));
        const auto line = lines.find(relocation.r_offset);
        if (kernel == by_symbol_.end() || line == lines.end() || kernel->second.line != 0) continue;
        kernel->second.file = line->second.file;
        kernel->second.line = line->second.line;
      }
    }
  }

  void count_spills(CubinKernel& kernel, const Bytes& text) const {
    constexpr std::uint32_t first_annotating_toolkit = 126;
    constexpr std::uint32_t spill_annotation = 1;
    kernel.instructions = static_cast<std::uint32_t>(text.size() / instruction_bytes);
    if (kernel.local_bytes == 0) return;
    std::uint32_t toolkit = 0;
    for_each_attribute(read(".nv.info." + kernel.name), [&](Attribute attribute, auto value) {
      if (attribute == Attribute::toolkit) toolkit = plain_at<std::uint32_t>(value, 0);
      for (std::size_t at = 0; attribute == Attribute::annotations && at < value.size(); at += 8)
        kernel.spill_instructions += plain_at<std::uint32_t>(value, at) == spill_annotation ? 1 : 0;
    });
    if (toolkit >= first_annotating_toolkit || kernel.spill_instructions > 0) return;
    const auto spills = spills_in_code(text.read(0, text.size()));
    kernel.spill_instructions = spills.value_or(0);
    if (!spills) kernel.instructions = 0;
  }

  MemoryStorage storage_;
  Elf elf_;
  std::unordered_map<std::string_view, Bytes> sections_;
  std::map<std::uint64_t, CubinKernel> by_symbol_;
};

}  // namespace

std::vector<CubinKernel> kernels_of_cubin(std::string_view cubin) { return Cubin(cubin).kernels(); }

}  // namespace warpsight::binary
