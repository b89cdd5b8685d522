// An executable or library as the dynamic linker has laid it out in memory.
#pragma once

#include <link.h>

#include <cstring>
#include <new>
#include <span>
#include <string_view>
#include <vector>

namespace warpsight::record {

/// Calls `visit` with each loaded binary until it returns false. The loader's lock is held
/// meanwhile, so none can be unloaded, and nothing is thrown through it.
template <class Visitor>
void for_each_loaded(Visitor visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, std::size_t, void* visitor) noexcept {
        try {
          return (*static_cast<Visitor*>(visitor))(*loaded) ? 0 : 1;
        } catch (const std::bad_alloc&) {
          return 1;
        }
      },
      &visit);
}

/// It rises with each library that is loaded.
std::uint64_t libraries_ever_loaded();

class LoadedImage {
 public:
  /// A place where the dynamic linker stored a symbol's address.
  struct Slot {
    const char* symbol;
    /// The binary does not define the symbol itself.
    bool imported;
    std::uintptr_t address;
  };

  explicit LoadedImage(const dl_phdr_info& loaded);

  /// Without its folder. Empty for the program itself.
  [[nodiscard]] std::string_view file_name() const { return path_.substr(path_.rfind('/') + 1); }
  /// Warpsight's own binaries, the C library, the driver and CUPTI, whose calls are never
  /// redirected.
  [[nodiscard]] bool is_left_alone() const;
  [[nodiscard]] bool needs(std::string_view library) const;
  /// Whether its code or its constants hold those bytes. It reads them all.
  [[nodiscard]] bool contains(std::string_view bytes) const;

  template <class Visitor>
  void for_each_slot(const Visitor& visit) const {
    const auto* names = table<char>(DT_STRTAB);
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    // The relative ones come first. They are by far the most, and name no symbol.
    for (const auto relocations : {relocations_in(DT_JMPREL, DT_PLTRELSZ),
                                   relocations_in(DT_RELA, DT_RELASZ).subspan(tag(DT_RELACOUNT))}) {
      for (const Elf64_Rela& relocation : relocations) {
        if (!stores_an_address(relocation)) continue;
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        visit(Slot{names + symbol.st_name, symbol.st_shndx == SHN_UNDEF,
                   bias_ + relocation.r_offset});
      }
    }
  }

  /// The places in its variables that hold an address from `low` to `high`.
  [[nodiscard]] std::vector<std::uintptr_t> words_between(const void* low, const void* high) const;
  /// Null unless the slot is one of this binary's.
  [[nodiscard]] void* stored_at(std::uintptr_t slot) const;
  /// Only from within `for_each_loaded`, which keeps two threads from unsealing one page at once.
  [[nodiscard]] bool store(std::uintptr_t slot, void* function) const;

 private:
  [[nodiscard]] bool is_data(std::uintptr_t address) const;
  static bool stores_an_address(const Elf64_Rela& relocation);
  [[nodiscard]] Elf64_Xword tag(Elf64_Sxword wanted) const;
  [[nodiscard]] std::span<const Elf64_Rela> relocations_in(Elf64_Sxword start,
                                                           Elf64_Sxword bytes) const {
    return {table<Elf64_Rela>(start), tag(bytes) / sizeof(Elf64_Rela)};
  }

  // glibc adds the library's base to these, unless the section is read-only.
  template <class Entry>
  [[nodiscard]] const Entry* table(Elf64_Sxword wanted) const {
    const Elf64_Addr address = tag(wanted);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const Entry*>(address < bias_ ? address + bias_ : address);
  }

  std::string_view path_;
  Elf64_Addr bias_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Dyn> dynamic_;
};

}  // namespace warpsight::record
