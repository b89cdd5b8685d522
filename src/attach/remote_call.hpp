// Has a thread of another process call one function, and then go on as if it had not.
//
// The thread is stopped at a safe point, where it holds no lock of the C library. A signal frame
// with all its registers is put on its stack, and the function returns into the C library's own
// call of sigreturn. So the thread restores itself: no code is changed, and no breakpoint is left
// to kill the program if we are killed first.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string_view>

namespace warpsight::attach {

struct RemoteCall {
  std::uint64_t function = 0;
  /// The first argument points to a copy of this.
  std::string_view text;
  std::uint64_t second_argument = 0;
  /// Of the instructions that call rt_sigreturn.
  std::uint64_t restorer = 0;
  /// Whether a thread that runs code at this address can hold no lock of the C library.
  std::function<bool(std::uint64_t)> is_safe_code;
};

enum class CallOutcome : std::uint8_t {
  returned,
  no_safe_point,
  /// The thread is left to finish the call by itself.
  timed_out,
  forbidden,
  gone,
};

CallOutcome call_in_process(std::uint32_t pid, const RemoteCall& call,
                            std::chrono::milliseconds patience);

}  // namespace warpsight::attach
