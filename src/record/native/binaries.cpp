#include "record/native/binaries.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/build_mark.hpp"

namespace warpsight::record {

// As glibc's dl_find_object, which the headers of releases before 2.35 lack.
struct FoundObject {
  std::uint64_t flags;
  std::uintptr_t start;
  std::uintptr_t end;
  const link_map* object;
  std::array<std::uint64_t, 12> rest;
};
[[gnu::weak, gnu::visibility("default")]] int find_object(
    std::uintptr_t address, FoundObject* found) asm("_dl_find_object");

namespace {

// The C library only starts threads, and its debug file takes 0.1 s to unpack.
constexpr std::array go_between_binaries{"libwarpsight", "libcupti.so", "libcuda.so",
                                         "libcudart",    "libc.so",     "libpthread.so"};
// The recorder keeps these loaded.
constexpr std::array permanent_binaries{
    "libwarpsight_recorder", "libcupti.so", "libcuda.so", "libc.so", "libpthread.so", "ld-linux"};

bool is_one_of(std::string_view path, std::span<const char* const> starts) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::any_of(starts.begin(), starts.end(),
                     [&](auto* one) { return name.starts_with(one); });
}

Binary extent_of(const dl_phdr_info& loaded) {
  Binary binary{.start = UINTPTR_MAX, .bias = loaded.dlpi_addr};
  for (const ElfW(Phdr) & segment : std::span(loaded.dlpi_phdr, loaded.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    binary.start = std::min(binary.start, binary.bias + segment.p_vaddr);
    binary.end = std::max(binary.end, binary.bias + segment.p_vaddr + segment.p_memsz);
  }
  return binary;
}

std::string_view loaded_build_id(const dl_phdr_info& loaded) {
  const std::span segments(loaded.dlpi_phdr, loaded.dlpi_phnum);
  for (const ElfW(Phdr) & notes : segments) {
    const auto maps_them = [&](const ElfW(Phdr) & load) {
      return load.p_type == PT_LOAD && notes.p_vaddr >= load.p_vaddr &&
             notes.p_vaddr + notes.p_filesz <= load.p_vaddr + load.p_filesz;
    };
    if (notes.p_type != PT_NOTE || std::none_of(segments.begin(), segments.end(), maps_them))
      continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* bytes = reinterpret_cast<const char*>(loaded.dlpi_addr + notes.p_vaddr);
    const std::string_view id = capture::build_id_in({bytes, notes.p_filesz});
    if (!id.empty()) return id;
  }
  return {};
}

// The loader's name for it may be relative to a former working folder, or a link that has moved.
std::string mapped_file(std::uintptr_t address) {
  const FileDescriptor file(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::string maps;
  for (std::string block(16 << 10, '\0');;) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size <= 0) break;
    maps.append(block, 0, size);
  }
  for (const std::string_view line : split(maps, '\n')) {
    const auto range = split(line.substr(0, line.find(' ')), '-');
    const auto start = parse_integer<std::uintptr_t>(range.front(), 16).value_or(0);
    const auto end = parse_integer<std::uintptr_t>(range.back(), 16).value_or(0);
    if (address >= start && address < end)
      return std::string(line.substr(std::min(line.find('/'), line.size())));
  }
  return {};
}

// Nothing is thrown through the loader, which holds a lock.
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

}  // namespace

Binaries::Binaries() {
  for_each_loaded([this](const dl_phdr_info& loaded) {
    if (*loaded.dlpi_name == '\0' || is_one_of(loaded.dlpi_name, permanent_binaries))
      permanent_.push_back(entry_for(loaded));
    return true;
  });
}

Binary* Binaries::entry_for(const dl_phdr_info& loaded) {
  const std::hash<std::string_view> hash;
  const std::string_view id = loaded_build_id(loaded);
  const std::string_view layout(reinterpret_cast<const char*>(loaded.dlpi_phdr),
                                loaded.dlpi_phnum * sizeof *loaded.dlpi_phdr);
  const std::uint64_t key =
      model::NodeHash::of(loaded.dlpi_addr, hash(loaded.dlpi_name), hash(id.empty() ? layout : id));
  if (const auto found = known_.find(key); found != known_.end()) return &found->second;
  if (known_.size() == max_count) return nullptr;
  Binary binary = extent_of(loaded);
  binary.go_between = is_one_of(loaded.dlpi_name, go_between_binaries);
  binary.build_id = id;
  return &known_.emplace(key, std::move(binary)).first->second;
}

Binary* Binaries::holding(std::uintptr_t address) {
  for (Binary* binary : permanent_) {
    if (binary->holds(address)) return binary;
  }
  Binary* binary = nullptr;
  if (find_object != nullptr) {
    FoundObject found{};
    if (find_object(address, &found) != 0) return nullptr;
    // A library starts with its headers, unless it was linked for an address of its own.
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(found.start);
    constexpr std::size_t first_page = 4096;
    if (found.start == found.object->l_addr &&
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= first_page) {
      const char* segments = reinterpret_cast<const char*>(header) + header->e_phoff;
      binary = entry_for({found.start, found.object->l_name,
                          reinterpret_cast<const ElfW(Phdr)*>(segments), header->e_phnum});
      return binary != nullptr && binary->holds(address) ? binary : nullptr;
    }
  }
  for_each_loaded([&](const dl_phdr_info& loaded) {
    if (loaded.dlpi_addr > address || !extent_of(loaded).holds(address)) return true;
    binary = entry_for(loaded);
    return false;
  });
  return binary;
}

void Binaries::name(Binary& binary, model::Dictionary& dictionary) {
  constexpr std::string_view deleted = " (deleted)";
  std::string path = mapped_file(binary.start);
  const bool gone = path.ends_with(deleted);
  if (gone) path.resize(path.size() - deleted.size());
  binary.path = dictionary.intern(path);
  binary.build = dictionary.intern(capture::build_mark(binary.build_id, gone ? "" : path));
}

}  // namespace warpsight::record
