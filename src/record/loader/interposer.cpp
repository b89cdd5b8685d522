#include "record/loader/interposer.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "hooks/jumps.hpp"
#include "record/loader/loaded_image.hpp"

extern "C" {
[[gnu::visibility("hidden")]] void* warpsight_dlsym_hook(void* handle, const char* symbol);
[[gnu::visibility("hidden"), gnu::used]] WarpsightLookup warpsight_before_dlsym(
    void* handle, const char* symbol) noexcept;
}

asm(WARPSIGHT_DLSYM("warpsight_dlsym_hook",
                    "warpsight_before_dlsym") ".hidden warpsight_dlsym_hook");

namespace warpsight::record {
namespace {

class Interposer {
 public:
  explicit Interposer(const Replacements& replacements) : replacements_(replacements) {}

  void cover_new_libraries();
  void withdraw();
  [[nodiscard]] void* answer(void* handle, const char* symbol) const;

 private:
  struct Change {
    std::string symbol;
    std::uintptr_t slot = 0;
    void* function = nullptr;
    void* before = nullptr;
  };
  struct Covered {
    std::string path;
    /// The last change is gone if the binary was unloaded and loaded again.
    Change last;
  };
  /// By the address at which a binary was loaded.
  using Plan = std::map<std::uintptr_t, std::vector<Change>>;

  void plan_for(const dl_phdr_info& loaded, Plan& plan);
  void carry_out(const dl_phdr_info& loaded, const Plan& plan);

  Replacements replacements_;
  std::atomic<std::uint64_t> loads_covered_ = 0;
  std::mutex mutex_;
  std::map<std::uintptr_t, Covered> covered_;
  std::vector<Change> made_;
};

std::atomic<Interposer*> the_interposer = nullptr;

void Interposer::plan_for(const dl_phdr_info& loaded, Plan& plan) {
  const LoadedImage image(loaded);
  const std::scoped_lock lock(mutex_);
  const auto known = covered_.find(loaded.dlpi_addr);
  if (known != covered_.end() && known->second.path == loaded.dlpi_name &&
      image.stored_at(known->second.last.slot) == known->second.last.function)
    return;
  std::vector<Change>& changes = plan[loaded.dlpi_addr];
  if (image.is_left_alone()) return;
  image.for_each_slot([&](const LoadedImage::Slot& slot) {
    if (!slot.imported) return;
    const std::string_view symbol = slot.symbol;
    // A weak symbol that nothing defines has no address, and its binary tests for that.
    if ((symbol == "dlsym" || replacements_.concerns(symbol)) &&
        image.stored_at(slot.address) != nullptr)
      changes.push_back({slot.symbol, slot.address, nullptr, image.stored_at(slot.address)});
  });
}

void Interposer::carry_out(const dl_phdr_info& loaded, const Plan& plan) {
  const auto changes = plan.find(loaded.dlpi_addr);
  if (changes == plan.end()) return;
  const LoadedImage image(loaded);
  const std::scoped_lock lock(mutex_);
  Covered& covered = covered_[loaded.dlpi_addr] = {loaded.dlpi_name};
  for (const Change& change : changes->second) {
    if (change.function != nullptr && image.store(change.slot, change.function))
      covered.last = made_.emplace_back(change);
  }
}

void Interposer::withdraw() {
  for_each_loaded([this](const dl_phdr_info& loaded) {
    const LoadedImage image(loaded);
    const std::scoped_lock lock(mutex_);
    for (const Change& change : made_) {
      if (image.stored_at(change.slot) == change.function)
        std::ignore = image.store(change.slot, change.before);
    }
    return true;
  });
}

void Interposer::cover_new_libraries() {
  constexpr int most_tries = 8;  // Another thread may be loading one library after another.
  for (int tries = 0; tries < most_tries; ++tries) {
    const std::uint64_t loads = libraries_ever_loaded();
    if (loads == loads_covered_) return;
    // The loader lists a library before it has relocated it. dladdr waits for a load that is going
    // on, so all that was listed before this call is ready after it.
    Dl_info ignored{};
    dladdr(this, &ignored);
    const auto unless_more_were_loaded = [loads](const auto& visit) {
      bool is_settled = true;
      for_each_loaded([&](const dl_phdr_info& loaded) {
        is_settled = loaded.dlpi_adds == loads;
        if (is_settled) visit(loaded);
        return is_settled;
      });
      return is_settled;
    };
    Plan plan;
    if (!unless_more_were_loaded([&](const auto& loaded) { plan_for(loaded, plan); })) continue;
    for (auto& [binary, changes] : plan) {
      for (Change& change : changes) {
        change.function = change.symbol == "dlsym" ? reinterpret_cast<void*>(warpsight_dlsym_hook)
                                                   : replacements_.for_import(change.symbol);
      }
    }
    if (!unless_more_were_loaded([&](const auto& loaded) { carry_out(loaded, plan); })) continue;
    loads_covered_ = loads;
    return;
  }
}

void* Interposer::answer(void* handle, const char* symbol) const {
  if (handle == RTLD_NEXT || symbol == nullptr) return nullptr;
  void* function = replacements_.for_lookup(symbol);
  return function != nullptr && dlsym(handle, symbol) != nullptr ? function : nullptr;
}

}  // namespace

void interpose(const Replacements& replacements) {
  the_interposer = new Interposer(replacements);
  interpose_in_new_libraries();
}

void interpose_in_new_libraries() {
  if (Interposer* interposer = the_interposer) interposer->cover_new_libraries();
}

void withdraw_interposition() {
  if (Interposer* interposer = the_interposer.exchange(nullptr)) interposer->withdraw();
}

void stop_interposing() { the_interposer = nullptr; }

bool is_imported(std::string_view symbol) {
  bool found = false;
  for_each_loaded([&](const dl_phdr_info& loaded) {
    const LoadedImage image(loaded);
    if (image.is_left_alone()) return true;
    image.for_each_slot([&](const LoadedImage::Slot& slot) {
      found = found || (slot.imported && slot.symbol == symbol);
    });
    return !found;
  });
  return found;
}

}  // namespace warpsight::record

WarpsightLookup warpsight_before_dlsym(void* handle, const char* symbol) noexcept {
  const WarpsightLookup pass_on{nullptr, reinterpret_cast<void*>(dlsym)};
  // An allocator may call dlsym, and covering a library allocates.
  thread_local bool is_inside = false;
  auto* interposer = warpsight::record::the_interposer.load();
  if (interposer == nullptr || is_inside) return pass_on;
  is_inside = true;
  const int programs_errno = errno;
  void* function = nullptr;
  try {
    interposer->cover_new_libraries();
    function = interposer->answer(handle, symbol);
  } catch (const std::exception&) {  // It is ignored, and dlsym gives its own answer.
  }
  errno = programs_errno;
  is_inside = false;
  return function != nullptr ? WarpsightLookup{function, nullptr} : pass_on;
}
