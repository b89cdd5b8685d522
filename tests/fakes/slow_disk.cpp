// Preloaded, it stalls the recorder's chunks for as long as the file named by STALL_WHILE exists.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t size) {
  static const auto real = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  std::array<char, 16> thread{};
  pthread_getname_np(pthread_self(), thread.data(), thread.size());
  const bool is_recorder = std::string_view(thread.data()) == "warpsight" && gettid() != getpid();
  const bool is_header = size > 0 && *static_cast<const char*>(bytes) == '\x89';
  while (is_recorder && !is_header && access(std::getenv("STALL_WHILE"), F_OK) == 0) usleep(1000);
  return real(descriptor, bytes, size);
}
