#pragma once

#include <stdexcept>
#include <string>

#define WARPSIGHT_API __attribute__((visibility("default")))

namespace warpsight {

enum class ErrorKind {
  bad_input,        ///< An argument or a file is not what it must be.
  io,               ///< A file could not be read or written.
  no_driver,        ///< The NVIDIA driver, or a library of it, is missing.
  driver_mismatch,  ///< The kernel module and the driver's libraries differ in version.
  no_permission,    ///< The GPU exists, but this process may not use it.
  gpu_lost,         ///< The GPU has fallen off the bus.
  no_context,       ///< The call needs a current CUDA context.
  unavailable,      ///< CUPTI is missing, or another tool holds it.
  driver,           ///< Any other failure of the driver.
};

/// The one exception type that Warpsight throws. `what()` names the cause and the remedy.
class WARPSIGHT_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace warpsight
