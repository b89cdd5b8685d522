#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warpsight::driver {

/// A library loaded at run time. It is never unloaded: NVIDIA's keep threads and exit handlers.
class SharedLibrary {
 public:
  /// Converts to the function pointer that it initialises.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  /// Where loading fails, the object is false and `problem()` says why.
  explicit SharedLibrary(std::string name);

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Null where the library lacks it.
  [[nodiscard]] Symbol optional(const char* symbol) const;
  /// Throws Error where the library lacks it.
  [[nodiscard]] Symbol required(const char* symbol) const;

 private:
  std::string name_;
  void* handle_;
  std::string problem_;
};

std::vector<std::filesystem::path> loaded_libraries();

/// The executable or shared library that an address lies in. Empty if it lies in none.
std::filesystem::path binary_holding(const void* address);

/// The executable or shared library that this code is part of.
std::filesystem::path own_binary();

}  // namespace warpsight::driver
