// One thread of another process, under ptrace for as long as this lives.
#pragma once

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <thread>

namespace warpsight::attach {

class TracedThread {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TracedThread(std::uint32_t thread)
      : id_(static_cast<pid_t>(thread)),
        problem_(request(PTRACE_SEIZE, 0, PTRACE_O_TRACESYSGOOD) ? 0 : errno) {}
  TracedThread(const TracedThread&) = delete;
  // A thread can be let go only while it is stopped.
  ~TracedThread() {
    if (problem_ != 0) return;
    if (!is_stopped_) stop(Clock::now() + std::chrono::seconds(1));
    request(PTRACE_DETACH, 0, signal_);
  }

  [[nodiscard]] int problem() const { return problem_; }
  template <class Data>
  bool request(__ptrace_request what, std::uint64_t address, Data data) const {
    return ptrace(what, id_, address, data) == 0;
  }

  /// These two return false unless it has stopped for us, and not for a signal.
  bool stop(Clock::time_point deadline) {
    return request(PTRACE_INTERRUPT, 0, 0UL) &&
           wait(deadline) == (SIGTRAP | PTRACE_EVENT_STOP << 8);
  }
  bool run_to_system_call(Clock::time_point deadline) {
    is_stopped_ = false;
    return request(PTRACE_SYSCALL, 0, 0UL) && wait(deadline) == system_call_stop;
  }

 private:
  static constexpr int system_call_stop = SIGTRAP | 0x80;

  int wait(Clock::time_point deadline) {
    int status = 0;
    pid_t found = 0;
    for (int looks = 0; (found = waitpid(id_, &status, __WALL | WNOHANG)) == 0; ++looks) {
      if (Clock::now() > deadline) return 0;
      looks < 100 ? std::this_thread::yield()
                  : std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    if (found < 0 || !WIFSTOPPED(status)) {
      problem_ = ESRCH;
      return 0;
    }
    is_stopped_ = true;
    const int reason = status >> 8;
    if (reason < system_call_stop) signal_ = static_cast<std::uint64_t>(reason);
    return reason;
  }

  pid_t id_;
  int problem_;
  bool is_stopped_ = false;
  /// One that was about to be delivered, and still must be.
  std::uint64_t signal_ = 0;
};

}  // namespace warpsight::attach
