// What `warpsight attach` and the recorder that it has loaded into a process say to each other.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace warpsight::model {

/// Takes settings as "NAME=value" and a null byte each, and one more null byte. It only starts a
/// thread, and so may be called on any thread of the program.
inline constexpr const char* attach_function = "warpsight_attach_v1";
/// An AttachmentStatus, which `attach` reads from the process's memory.
inline constexpr const char* attachment_status_symbol = "warpsight_attachment_v1";

// The settings, beside those that `run` puts in the environment.
inline constexpr const char* attach_steps_setting = "WARPSIGHT_ATTACH_STEPS";
inline constexpr const char* attach_length_setting = "WARPSIGHT_ATTACH_NS";
/// A file in the capture. The recording ends once `attach` no longer holds its lock.
inline constexpr const char* lease_file = ".lease";

struct AttachmentStatus {
  enum class State : std::uint32_t { idle, starting, recording, leaving, left, no_cuda, refused };

  std::atomic<State> state = State::idle;
  /// Why it was refused.
  std::array<char, 1020> reason{};

  static constexpr bool is_busy(State state) {
    return state >= State::starting && state <= State::leaving;
  }
};

}  // namespace warpsight::model
