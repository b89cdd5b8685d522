// Preloaded, it makes /proc list only the processes that have the same FAKE_MACHINE in their
// environment. `top` and `serve` find jobs there, and a test must not see those of other people.
//
// It uses no C++ streams, which do not work beside the command's own copy of the C++ runtime.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <string>

namespace {

bool is_proc(DIR* folder) {
  struct stat listed{};
  struct stat proc{};
  return fstat(dirfd(folder), &listed) == 0 && stat("/proc", &proc) == 0 &&
         listed.st_dev == proc.st_dev && listed.st_ino == proc.st_ino;
}

// With a zero byte before and after each entry.
std::string environment_of(const std::string& pid) {
  std::string entries(1, '\0');
  const int file = open(("/proc/" + pid + "/environ").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return entries;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;)
    entries.append(block.data(), size);
  close(file);
  return entries;
}

bool is_hidden(DIR* folder, const std::string& name) {
  const char* machine = std::getenv("FAKE_MACHINE");
  const bool is_process = std::isdigit(static_cast<unsigned char>(name[0])) != 0 && is_proc(folder);
  if (machine == nullptr || !is_process) return false;
  const std::string entry = '\0' + std::string("FAKE_MACHINE=") + machine + '\0';
  return environment_of(name).find(entry) == std::string::npos;
}

template <class Entry>
Entry* next_shown(DIR* folder, const char* function) {
  static const auto real = reinterpret_cast<Entry* (*)(DIR*)>(dlsym(RTLD_NEXT, function));
  for (;;) {
    Entry* entry = real(folder);
    const int problem = errno;  // By which callers tell a failure from the end.
    if (entry == nullptr) return nullptr;
    const bool hidden = is_hidden(folder, entry->d_name);
    errno = problem;
    if (!hidden) return entry;
  }
}

}  // namespace

extern "C" dirent* readdir(DIR* folder) { return next_shown<dirent>(folder, "readdir"); }
extern "C" dirent64* readdir64(DIR* folder) { return next_shown<dirent64>(folder, "readdir64"); }
