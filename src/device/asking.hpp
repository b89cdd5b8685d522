// The one rule for NVML's answers: a lost GPU throws, and any other failure is an absent reading.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "driver/nvml.hpp"
#include "warpsight/device.hpp"

namespace warpsight::device {

inline const driver::Nvml& nvml() { return driver::Nvml::get(); }

/// Asks about one GPU, or about one of its MIG instances.
class Asking {
 public:
  explicit Asking(const Device& gpu) : Asking(gpu, static_cast<nvmlDevice_t>(gpu.handle())) {}
  Asking(const Device& gpu, nvmlDevice_t handle) : index_(gpu.index()), handle_(handle) {}

  [[nodiscard]] nvmlDevice_t handle() const { return handle_; }

  template <class Function, class... Args>
  bool answers(const Function& function, Args... args) const {
    const nvmlReturn_t result = function(handle_, args...);
    if (result == NVML_ERROR_GPU_IS_LOST)
      nvml().check(result, "GPU " + std::to_string(index_.value));
    return result == NVML_SUCCESS;
  }

  /// For a function whose last argument is its answer.
  template <class Value, class Function, class... Args>
  [[nodiscard]] std::optional<Value> value(const Function& function, Args... args) const {
    Value answer{};
    return answers(function, args..., &answer) ? std::optional(answer) : std::nullopt;
  }

  template <class Function>
  [[nodiscard]] std::optional<std::string> text(const Function& function) const {
    std::array<char, 256> answer{};
    if (!answers(function, answer.data(), unsigned{answer.size() - 1}) || answer.front() == '\0') {
      return std::nullopt;
    }
    return answer.data();
  }

  [[nodiscard]] std::optional<MemoryInfo> memory() const;

 private:
  NvmlIndex index_;
  nvmlDevice_t handle_;
};

}  // namespace warpsight::device
