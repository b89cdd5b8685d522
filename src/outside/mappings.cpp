#include "outside/mappings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/files.hpp"
#include "base/text.hpp"

namespace warpsight::outside {

std::vector<Mapping> file_mappings(std::uint32_t pid) {
  std::vector<Mapping> mappings;
  const std::string maps = read_small_file(fmt::format("/proc/{}/maps", pid));
  for (const std::string_view line : split(maps, '\n')) {
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos) continue;
    const std::vector<std::string_view> words = split(line.substr(0, slash), ' ');
    const std::size_t dash = line.find('-');
    if (words.size() < 5 || dash >= words[0].size()) continue;
    const auto number = [](std::string_view text) {
      return parse_integer<std::uint64_t>(text, 16).value_or(0);
    };
    mappings.push_back({number(words[0].substr(0, dash)), number(words[0].substr(dash + 1)),
                        number(words[2]), words[1].find('x') != std::string_view::npos,
                        fmt::format("{} {}", words[3], words[4]), std::string(line.substr(slash))});
  }
  return mappings;
}

Symbols exported_symbols(const binary::Elf& elf, std::string_view sign,
                         const std::function<bool(std::string_view)>& wanted) {
  constexpr std::uint64_t largest_table = 64 << 20;
  const auto bytes_of = [&](std::string_view name) {
    const auto section = std::ranges::find(elf.sections(), name, &binary::Section::name);
    return section != elf.sections().end() ? section->bytes.read_up_to(0, largest_table) : "";
  };
  const std::string names = bytes_of(".dynstr");
  const std::string table = names.find(sign) != std::string::npos ? bytes_of(".dynsym") : "";
  Symbols symbols;
  for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= table.size(); at += sizeof(Elf64_Sym)) {
    Elf64_Sym symbol;
    std::memcpy(&symbol, &table[at], sizeof symbol);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
    const std::string_view name = &names[symbol.st_name];
    if (wanted(name)) symbols.emplace(name, symbol);
  }
  return symbols;
}

}  // namespace warpsight::outside
