#include "binary/elf.hpp"

namespace warpsight::binary {

Elf::Elf(Bytes file) : header_(file.get<Elf64_Ehdr>(0)) {
  if (header_.e_shoff == 0) return;
  if (header_.e_shentsize != sizeof(Elf64_Shdr)) corrupt("its section headers have the wrong size");
  // With very many sections, the first header holds their count and the index of their names.
  const auto first = file.get<Elf64_Shdr>(header_.e_shoff);
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  const std::uint64_t names_at =
      header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  if (count > file.size() / sizeof(Elf64_Shdr)) corrupt("it claims more sections than fit in it");
  const std::string table = file.read(header_.e_shoff, count * sizeof(Elf64_Shdr));
  MemoryStorage storage(table);
  const auto header_at = [&](std::uint64_t index) {
    return Bytes(storage).get<Elf64_Shdr>(index * sizeof(Elf64_Shdr));
  };
  names_ = file.read(header_at(names_at).sh_offset, header_at(names_at).sh_size);
  std::uint64_t total = 0;
  for (std::uint64_t index = 1; index < count; ++index) {
    const Elf64_Shdr section = header_at(index);
    // A cubin has kinds of its own that take no room in the file. The first, of `.nv.info`, does.
    if (section.sh_type == SHT_NOBITS || section.sh_type > SHT_LOPROC) continue;
    if (section.sh_name >= names_.size()) corrupt("a section's name points outside it");
    const std::string_view name = std::string_view(names_).substr(section.sh_name, 64 << 10);
    sections_.push_back({name.substr(0, name.find('\0')),
                         file.part(section.sh_offset, section.sh_size),
                         (section.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC});
    if (total += section.sh_size; total > 4 * file.size()) corrupt("its sections overlap");
  }
}

}  // namespace warpsight::binary
