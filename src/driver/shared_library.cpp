#include "driver/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include "base/fail.hpp"

namespace warpsight::driver {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* problem = dlerror();
  problem_ = problem != nullptr ? problem : "unknown cause";
}

SharedLibrary::Symbol SharedLibrary::optional(const char* symbol) const {
  return {handle_ != nullptr ? dlsym(handle_, symbol) : nullptr};
}

SharedLibrary::Symbol SharedLibrary::required(const char* symbol) const {
  const Symbol found = optional(symbol);
  if (found.address == nullptr) {
    fail(ErrorKind::driver, "{} has no {}. Install a newer release of it.", name_, symbol);
  }
  return found;
}

std::vector<std::filesystem::path> loaded_libraries() {
  std::vector<std::filesystem::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        if (library->dlpi_name != nullptr && *library->dlpi_name != '\0') {
          static_cast<decltype(paths)*>(found)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

std::filesystem::path binary_holding(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return {};
  std::error_code ignored;
  return std::filesystem::canonical(*object->l_name != '\0' ? object->l_name : "/proc/self/exe",
                                    ignored);
}

std::filesystem::path own_binary() { return binary_holding(reinterpret_cast<void*>(&own_binary)); }

}  // namespace warpsight::driver
