#include "outside/python_exports.hpp"

#include <fmt/format.h>

#include "outside/mappings.hpp"

namespace warpsight::outside {

std::optional<ExportFinder::Binary> ExportFinder::read_binary(const std::string& path) try {
  binary::FileStorage file(path, [](std::size_t) {});
  const binary::Bytes bytes(file);
  const binary::Elf elf(bytes);
  const Symbols symbols = exported_symbols(elf, "PyRuntime", [](std::string_view name) {
    return name.starts_with("Py") || name.starts_with("_Py");
  });
  const auto address = [&](std::string_view name) -> Address {
    const auto symbol = symbols.find(name);
    return symbol != symbols.end() ? symbol->second.st_value : 0;
  };
  if (address("_PyRuntime") == 0 || address("Py_NewRef") == 0) return std::nullopt;  // New in 3.10.
  std::uint32_t version = 0x030a00f0;  // The number is exported from 3.11 on.
  if (const auto symbol = symbols.find("Py_Version"); symbol != symbols.end()) {
    const auto section =
        bytes.get<Elf64_Shdr>(elf.header().e_shoff + symbol->second.st_shndx * sizeof(Elf64_Shdr));
    version =
        bytes.get<std::uint32_t>(section.sh_offset + symbol->second.st_value - section.sh_addr);
  }
  return Binary{{.minor = version >> 16U & 0xffU,
                 .is_release = (version & 0xf0U) == 0xf0,
                 .free_threaded = address("_Py_DecRefShared") != 0,
                 .runtime = address("_PyRuntime"),
                 .code_type = address("PyCode_Type"),
                 .text_type = address("PyUnicode_Type"),
                 .bytes_type = address("PyBytes_Type")},
                elf.header().e_type == ET_DYN};
} catch (const std::exception&) {
  return std::nullopt;
}

std::optional<cpython::Exports> ExportFinder::find(std::uint32_t pid) {
  constexpr std::size_t most_binaries = 1024;
  if (binaries_.size() > most_binaries) binaries_.clear();
  const std::string folder = fmt::format("/proc/{}", pid);
  std::error_code ignored;
  const std::string program = std::filesystem::read_symlink(folder + "/exe", ignored);
  for (const Mapping& mapping : file_mappings(pid)) {
    const std::string& path = mapping.path;
    if (mapping.offset != 0 || (path != program && !mapping.file_name().starts_with("libpython3")))
      continue;
    const auto [binary, is_new] = binaries_.try_emplace(mapping.identity);
    if (is_new)
      binary->second =
          read_binary(path == program ? folder + "/exe" : fmt::format("{}/root{}", folder, path));
    if (!binary->second) continue;
    cpython::Exports exports = binary->second->exports;
    for (Address* one :
         {&exports.runtime, &exports.code_type, &exports.text_type, &exports.bytes_type})
      *one += binary->second->can_move ? mapping.start : 0;
    return exports;
  }
  return std::nullopt;
}

}  // namespace warpsight::outside
