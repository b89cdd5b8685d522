// Sends a loaded library's calls of an exported function to a hook, by changing the address that
// the dynamic linker stored for it. No code is changed, and the hook calls the function itself.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace warpsight::record {

struct Redirect {
  const char* symbol = nullptr;
  void* hook = nullptr;
  /// How many stored addresses have been changed so far.
  std::size_t places = 0;

  template <class Function>
  static Redirect of(const char* symbol, Function* hook) {
    return {symbol, reinterpret_cast<void*>(hook)};
  }
};

/// Does nothing unless `library` is `provider`, which is a file name, or is linked against it.
/// It waits for a library that is still being loaded, and keeps one that it changes loaded.
void redirect_calls(const std::filesystem::path& library, const char* provider,
                    std::span<Redirect> redirects);
/// Puts back what all those addresses were before, or changes them again.
void switch_redirects(bool on);

}  // namespace warpsight::record
