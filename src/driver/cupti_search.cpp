#include "driver/cupti_search.hpp"

#include <sys/auxv.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight::driver {
namespace {

namespace fs = std::filesystem;

// The empty folder stands for the dynamic loader's own search.
using Folders = std::vector<fs::path>;

void add_python_packages(const fs::path& site_packages, Folders& folders) {
  folders.push_back(site_packages / "nvidia/cu13/lib");
  folders.push_back(site_packages / "nvidia/cuda_cupti/lib");
}

void add_prefix(const fs::path& prefix, Folders& folders) {
  for (const fs::path& site : glob_paths(prefix / "lib/python3*/*-packages")) {
    add_python_packages(site, folders);
  }
  for (const char* folder : {"extras/CUPTI/lib64", "lib64", "lib"}) {
    folders.push_back(prefix / folder);
  }
}

Folders folders_to_search(const std::vector<fs::path>& loaded) {
  Folders folders;
  for (const fs::path& library : loaded) {
    if (library.filename().string().starts_with("libcudart")) {
      folders.push_back(library.parent_path());
    }
  }
  for (const fs::path& library : loaded) {
    const std::string path = library;
    if (const std::size_t at = path.find("-packages/"); at != std::string::npos) {
      add_python_packages(path.substr(0, path.find('/', at)), folders);
    }
  }
  // Unlike /proc/self/exe, this has not followed a virtual environment's link to its Python.
  if (const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    std::error_code ignored;
    const fs::path prefix = fs::absolute(program, ignored).parent_path().parent_path();
    if (fs::exists(prefix / "pyvenv.cfg", ignored)) add_prefix(prefix, folders);
  }
  folders.emplace_back();
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    if (const auto prefix = environment_value(variable)) add_prefix(*prefix, folders);
  }
  folders.push_back(own_binary().parent_path());
  // The environment that Warpsight was installed in, which has CUPTI with the cu12 or cu13 extra.
  for (const fs::path& site :
       glob_paths(own_binary().parent_path().parent_path() / "lib/python3*/*-packages"))
    add_python_packages(site, folders);
  for (const fs::path& toolkit : glob_paths("/usr/local/cuda*")) add_prefix(toolkit, folders);
  return folders;
}

std::string describe(const Folders& folders) {
  std::vector<std::string> places;
  for (const fs::path& folder : folders) {
    const std::string place = folder.empty() ? "the loader's search path" : folder.string();
    if (std::find(places.begin(), places.end(), place) == places.end()) places.push_back(place);
  }
  return join(places, ", ");
}

}  // namespace

std::optional<fs::path> loaded_cupti() {
  for (const fs::path& library : loaded_libraries()) {
    if (library.filename().string().starts_with("libcupti")) return library;
  }
  return std::nullopt;
}

SharedLibrary find_cupti(int driver_major) {
  const std::string remedy = fmt::format(
      "Install it with `pip install {}` in the program's environment, or set WARPSIGHT_CUPTI to "
      "the library's path.",
      driver_major >= 13 ? "nvidia-cuda-cupti" : "nvidia-cuda-cupti-cu12");
  if (const auto chosen = environment_value("WARPSIGHT_CUPTI")) {
    SharedLibrary library(*chosen);
    if (library) return library;
    fail(ErrorKind::unavailable, "no usable CUPTI: looked only where WARPSIGHT_CUPTI says ({}). {}",
         library.problem(), remedy);
  }
  if (const auto loaded = loaded_cupti()) return SharedLibrary(*loaded);
  const Folders folders = folders_to_search(loaded_libraries());
  for (const fs::path& folder : folders) {
    // CUPTI needs a driver of its own major version or a later one.
    for (int major = std::min(driver_major, 13); major >= 12; --major) {
      if (SharedLibrary library(folder / fmt::format("libcupti.so.{}", major)); library) {
        return library;
      }
    }
  }
  fail(ErrorKind::unavailable, "no usable CUPTI for a CUDA {} driver: looked in {}. {}",
       driver_major, describe(folders), remedy);
}

}  // namespace warpsight::driver
