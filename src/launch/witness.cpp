#include "launch/witness.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <iterator>

namespace warpsight::launch {
namespace {

constexpr const char* witness_name = "signal-witness";
constexpr int patience_for_answer_ms = 2000;
constexpr SentSignal end_of_answer{};

std::size_t command_line_bytes() {
  std::ifstream file("/proc/self/cmdline");
  return std::string(std::istreambuf_iterator<char>(file), {}).size();
}

// Whoever picks processes by our name must miss it, and whoever picks them by the program's
// arguments must hit it. Not being dumpable hides which file it runs.
void take_title(const std::string& title, std::size_t room) {
  prctl(PR_SET_NAME, witness_name);
  prctl(PR_SET_DUMPABLE, 0);
  std::fill_n(program_invocation_name, room, '\0');
  if (room > 0) title.copy(program_invocation_name, room - 1);
}

[[noreturn]] void bear_witness(int line) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  std::array<pollfd, 2> watched{{{line, POLLIN, 0}, {signals, POLLIN, 0}}};
  for (;;) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    const bool asked = watched[0].revents != 0;
    if (char question = 0; asked && read(line, &question, 1) != 1) _exit(0);
    for (signalfd_siginfo got{}; read(signals, &got, sizeof got) > 0;) {
      const SentSignal seen{static_cast<int>(got.ssi_signo), static_cast<pid_t>(got.ssi_pid)};
      send(line, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    if (asked) send(line, &end_of_answer, sizeof end_of_answer, MSG_NOSIGNAL);
  }
}

}  // namespace

Witness::Witness(const std::vector<std::string>& command) {
  const std::string title = fmt::format("{} {}", witness_name, fmt::join(command, " "));
  const std::size_t room = command_line_bytes();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  line_ = FileDescriptor(ends[0]);
  const FileDescriptor far_end(ends[1]);
  pid_ = fork();
  if (pid_ == 0) {
    close(line_.get());  // So that it ends when we do, however we end.
    take_title(title, room);
    bear_witness(far_end.get());
  }
  ask();  // It answers once it has its own name.
}

Witness::~Witness() {
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::vector<SentSignal> Witness::ask() {
  std::vector<SentSignal> seen;
  if (!line_) return seen;
  send(line_.get(), "?", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  for (pollfd answer{line_.get(), POLLIN, 0}; poll(&answer, 1, patience_for_answer_ms) != 0;) {
    SentSignal one;
    if (read(line_.get(), &one, sizeof one) != sizeof one) line_ = FileDescriptor();
    if (one == end_of_answer) break;
    seen.push_back(one);
  }
  return seen;
}

void Witness::leave_group() const {
  if (pid_ > 0) setpgid(pid_, pid_);
}

}  // namespace warpsight::launch
