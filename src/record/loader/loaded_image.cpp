#include "record/loader/loaded_image.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace warpsight::record {
namespace {

template <class Type>
Type* at_address(Elf64_Addr address) {
  return reinterpret_cast<Type*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

std::uint64_t libraries_ever_loaded() {
  std::uint64_t count = 0;
  for_each_loaded([&](const dl_phdr_info& loaded) {
    count = loaded.dlpi_adds;
    return false;
  });
  return count;
}

LoadedImage::LoadedImage(const dl_phdr_info& loaded)
    : path_(loaded.dlpi_name),
      bias_(loaded.dlpi_addr),
      segments_(loaded.dlpi_phdr, loaded.dlpi_phnum) {
  const auto segment = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (segment == segments_.end()) return;
  const std::span all(at_address<const Elf64_Dyn>(bias_ + segment->p_vaddr),
                      segment->p_memsz / sizeof(Elf64_Dyn));
  dynamic_ = {all.begin(), std::ranges::find(all, DT_NULL, &Elf64_Dyn::d_tag)};
}

bool LoadedImage::is_left_alone() const {
  constexpr std::array names{"libwarpsight_", "libcupti.so", "libcuda.so",    "libnvidia-",
                             "libc.so",       "libdl.so",    "libpthread.so", "ld-linux"};
  return std::ranges::any_of(names, [&](auto* name) { return file_name().starts_with(name); });
}

// Pages that are not in memory are skipped, since few of them were ever written to.
[[gnu::no_sanitize("address", "thread")]] std::vector<std::uintptr_t> LoadedImage::words_between(
    const void* low, const void* high) const {
  const auto page_bytes = static_cast<Elf64_Addr>(sysconf(_SC_PAGESIZE));
  const auto first = reinterpret_cast<Elf64_Addr>(low);
  const Elf64_Addr reach = reinterpret_cast<Elf64_Addr>(high) - first;
  std::vector<std::uintptr_t> found;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Elf64_Addr start = (bias_ + segment.p_vaddr) & ~(page_bytes - 1);
    const Elf64_Addr bytes = bias_ + segment.p_vaddr + segment.p_memsz - start;
    std::vector<unsigned char> resident((bytes + page_bytes - 1) / page_bytes, 1);
    mincore(at_address<void>(start), bytes, resident.data());
    for (std::size_t page = 0; page < resident.size(); ++page) {
      if ((resident[page] & 1U) == 0) continue;
      const Elf64_Addr from = start + page * page_bytes;
      for (Elf64_Addr at = from; at < from + page_bytes; at += sizeof at) {
        if (*at_address<const volatile Elf64_Addr>(at) - first <= reach) found.push_back(at);
      }
    }
  }
  return found;
}

bool LoadedImage::needs(std::string_view library) const {
  return std::ranges::any_of(dynamic_, [&](const Elf64_Dyn& entry) {
    return entry.d_tag == DT_NEEDED && table<char>(DT_STRTAB) + entry.d_un.d_val == library;
  });
}

bool LoadedImage::contains(std::string_view bytes) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
           memmem(at_address<const char>(bias_ + segment.p_vaddr), segment.p_filesz, bytes.data(),
                  bytes.size()) != nullptr;
  });
}

bool LoadedImage::is_data(std::uintptr_t address) const {
  return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 &&
           address - bias_ - segment.p_vaddr < segment.p_memsz;
  });
}

bool LoadedImage::stores_an_address(const Elf64_Rela& relocation) {
  constexpr std::array<Elf64_Xword, 6> types{R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT,
                                             R_X86_64_64,        R_AARCH64_JUMP_SLOT,
                                             R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
  return relocation.r_addend == 0 && std::ranges::count(types, ELF64_R_TYPE(relocation.r_info)) > 0;
}

Elf64_Xword LoadedImage::tag(Elf64_Sxword wanted) const {
  const auto entry = std::ranges::find(dynamic_, wanted, &Elf64_Dyn::d_tag);
  return entry != dynamic_.end() ? entry->d_un.d_val : 0;
}

void* LoadedImage::stored_at(std::uintptr_t slot) const {
  return is_data(slot) ? std::atomic_ref(*at_address<void*>(slot)).load() : nullptr;
}

bool LoadedImage::store(std::uintptr_t slot, void* function) const {
  const auto page_bytes = static_cast<Elf64_Addr>(sysconf(_SC_PAGESIZE));
  const auto page_of = [&](Elf64_Addr inside) { return inside - inside % page_bytes; };
  const bool sealed = std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
    const Elf64_Addr start = bias_ + segment.p_vaddr;
    return segment.p_type == PT_GNU_RELRO && slot >= page_of(start) &&
           slot < page_of(start + segment.p_memsz);
  });
  void* page = at_address<void>(page_of(slot));
  if (!is_data(slot) || (sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0))
    return false;
  std::atomic_ref(*at_address<void*>(slot)).store(function);
  if (sealed) mprotect(page, page_bytes, PROT_READ);
  return true;
}

}  // namespace warpsight::record
