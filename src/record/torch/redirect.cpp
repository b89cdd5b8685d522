#include "record/torch/redirect.hpp"

#include <dlfcn.h>

#include <tuple>
#include <vector>

#include "record/loader/loaded_image.hpp"

namespace warpsight::record {
namespace {

struct ChangedSlot {
  std::uintptr_t address = 0;
  void* original = nullptr;
  void* hook = nullptr;
};

// It is used only within `for_each_loaded`, whose lock guards it, and is never destroyed.
std::vector<ChangedSlot>& changed_slots() {
  static auto* slots = new std::vector<ChangedSlot>;
  return *slots;
}

}  // namespace

void switch_redirects(bool on) {
  for_each_loaded([on](const dl_phdr_info& loaded) {
    const LoadedImage image(loaded);
    for (const auto& [address, original, hook] : changed_slots()) {
      // An address that was still unbound is bound by its next call.
      if (void* now = image.stored_at(address); now != nullptr && (now == hook) != on)
        std::ignore = image.store(address, on ? hook : original);
    }
    return true;
  });
}

void redirect_calls(const std::filesystem::path& library, const char* provider,
                    std::span<Redirect> redirects) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* map = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  bool is_related = false;
  for_each_loaded([&](const dl_phdr_info& loaded) {
    if (loaded.dlpi_name != map->l_name) return true;
    const LoadedImage image(loaded);
    is_related = library.filename() == provider || image.needs(provider);
    if (!is_related) return false;
    image.for_each_slot([&](const LoadedImage::Slot& slot) {
      for (Redirect& wanted : redirects) {
        if (std::strcmp(slot.symbol, wanted.symbol) != 0) continue;
        void* original = image.stored_at(slot.address);
        if (original != wanted.hook)
          changed_slots().push_back({slot.address, original, wanted.hook});
        if (image.store(slot.address, wanted.hook)) ++wanted.places;
      }
    });
    return false;
  });
  if (!is_related) dlclose(handle);
}

}  // namespace warpsight::record
