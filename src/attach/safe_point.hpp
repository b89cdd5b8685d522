// Which system calls a thread can be taken out of, and put back into, without its noticing.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace warpsight::attach {

struct SystemCall {
  long number = -1;
  std::array<std::uint64_t, 6> arguments{};
};

/// Ordered from the best.
enum class Safety : std::uint8_t {
  /// It is made again, and ends just when it would have.
  exact,
  /// It is made again, and so waits for up to 100 ms longer.
  waits_anew,
  /// The thread is in no call, and may be anywhere.
  running,
  unsafe,
  /// Any stop or wake-up makes the call fail with EINTR.
  fragile,
};

Safety safety_of(const SystemCall& call, int memory);
/// `task` is the thread's folder in /proc.
Safety safety_of_thread(const std::filesystem::path& task, int memory);

/// Linux does not drop an ignored signal that is meant for a traced thread, and it then interrupts
/// another thread's wait. SIGCHLD is meant for the thread that forked, and most others for the main
/// thread.
bool has_children(std::uint32_t pid, std::uint32_t thread);

/// The threads that may be at a safe point, best first.
std::vector<std::uint32_t> threads_to_borrow(std::uint32_t pid, int memory, Safety worst);

}  // namespace warpsight::attach
