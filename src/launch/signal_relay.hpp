#pragma once

#include <chrono>
#include <csignal>
#include <deque>

#include "launch/witness.hpp"

namespace warpsight::launch {

/// Passes on the signals that were sent to us and not to the program.
class SignalRelay {
 public:
  /// Every thread must block `handled`, which includes SIGCHLD.
  SignalRelay(pid_t program, const std::vector<std::string>& command, const sigset_t& handled);

  /// Returns after the next signal, or after a moment.
  void relay();

 private:
  using Clock = std::chrono::steady_clock;
  struct Arrival {
    SentSignal signal;
    Clock::time_point time = Clock::now();
    int code = 0;
  };

  bool take_own_signals();
  void drop_witnessed();
  void forward(const Arrival& arrival) const;

  pid_t program_;
  sigset_t handled_;
  Witness witness_;
  FileDescriptor own_signals_;
  std::deque<Arrival> held_;
  std::deque<Arrival> witnessed_;
  bool apart_ = false;  // The program has left our process group.
};

}  // namespace warpsight::launch
