#include "record/torch/redirect.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

namespace warpsight::record {
namespace {

template <class Type>
Type* at_address(Elf64_Addr address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr)
}

class LoadedImage {
 public:
  explicit LoadedImage(const link_map& map) : map_(&map) {
    dl_iterate_phdr(
        [](dl_phdr_info* image, std::size_t, void* self) {
          auto& own = *static_cast<LoadedImage*>(self);
          if (image->dlpi_name != own.map_->l_name) return 0;
          own.segments_ = {image->dlpi_phdr, image->dlpi_phnum};
          return 1;
        },
        this);
  }

  [[nodiscard]] bool needs(const char* library) const {
    for (const Elf64_Dyn* entry = map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED &&
          std::strcmp(table<char>(DT_STRTAB) + entry->d_un.d_val, library) == 0)
        return true;
    }
    return false;
  }

  void redirect(std::span<Redirect> redirects) const {
    const auto* names = table<char>(DT_STRTAB);
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    // The relative ones come first. They are by far the most, and name no symbol.
    for (const auto relocations : {relocations_in(DT_JMPREL, DT_PLTRELSZ),
                                   relocations_in(DT_RELA, DT_RELASZ).subspan(tag(DT_RELACOUNT))}) {
      for (const Elf64_Rela& relocation : relocations) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (std::find(address_types.begin(), address_types.end(), type) == address_types.end())
          continue;
        const char* name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
        for (Redirect& wanted : redirects) {
          if (relocation.r_addend == 0 && std::strcmp(name, wanted.symbol) == 0)
            wanted.places += store(map_->l_addr + relocation.r_offset, wanted.hook) ? 1 : 0;
        }
      }
    }
  }

 private:
  static constexpr std::array<Elf64_Xword, 6> address_types{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT,
                                                            R_X86_64_64,        R_AARCH64_JUMP_SLOT,
                                                            R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};

  [[nodiscard]] Elf64_Xword tag(Elf64_Sxword wanted) const {
    for (const Elf64_Dyn* entry = map_->l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == wanted) return entry->d_un.d_val;
    }
    return 0;
  }

  // glibc adds the library's base to these, unless the section is read-only.
  template <class Entry>
  [[nodiscard]] const Entry* table(Elf64_Sxword wanted) const {
    const Elf64_Addr address = tag(wanted);
    return at_address<const Entry>(address < map_->l_addr ? address + map_->l_addr : address);
  }

  [[nodiscard]] std::span<const Elf64_Rela> relocations_in(Elf64_Sxword start,
                                                           Elf64_Sxword bytes) const {
    return {table<Elf64_Rela>(start), tag(bytes) / sizeof(Elf64_Rela)};
  }

  [[nodiscard]] bool store(Elf64_Addr address, void* hook) const {
    const auto page_bytes = static_cast<Elf64_Addr>(sysconf(_SC_PAGESIZE));
    const auto page_of = [&](Elf64_Addr inside) { return inside - inside % page_bytes; };
    bool data = false;
    bool sealed = false;
    for (const Elf64_Phdr& segment : segments_) {
      const Elf64_Addr start = map_->l_addr + segment.p_vaddr;
      const Elf64_Addr end = start + segment.p_memsz;
      if (segment.p_type == PT_LOAD && address >= start && address < end)
        data = (segment.p_flags & PF_W) != 0;
      if (segment.p_type == PT_GNU_RELRO)
        sealed = address >= page_of(start) && address < page_of(end);
    }
    void* page = at_address<void>(page_of(address));
    if (!data || (sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)) return false;
    std::atomic_ref(*at_address<void*>(address)).store(hook);
    if (sealed) mprotect(page, page_bytes, PROT_READ);
    return true;
  }

  const link_map* map_;
  std::span<const Elf64_Phdr> segments_;
};

}  // namespace

void redirect_calls(const std::filesystem::path& library, const char* provider,
                    std::span<Redirect> redirects) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  const LoadedImage image(*map);
  if (library.filename() == provider || image.needs(provider)) return image.redirect(redirects);
  dlclose(handle);
}

}  // namespace warpsight::record
