#include "record/native/binaries.hpp"

#include <algorithm>
#include <array>

#include "capture/build_mark.hpp"
#include "record/loader/binary_lookup.hpp"
#include "record/loader/loaded_image.hpp"

namespace warpsight::record {

namespace {

// The C library only starts threads, and its debug file takes 0.1 s to unpack.
constexpr std::array go_between_binaries{"libwarpsight", "libcupti.so",   "libcuda.so", "libcudart",
                                         "libc.so",      "libpthread.so", "linux-vdso"};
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
  const std::optional<dl_phdr_info> loaded = find_binary(address);
  Binary* binary = loaded ? entry_for(*loaded) : nullptr;
  return binary != nullptr && binary->holds(address) ? binary : nullptr;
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
