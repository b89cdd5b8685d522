#include "launch/signal_relay.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

namespace warpsight::launch {
namespace {

// How long a scheduler may take to get from one process of a job to the next.
constexpr std::chrono::milliseconds time_to_reach_all{100};

}  // namespace

SignalRelay::SignalRelay(pid_t program, const std::vector<std::string>& command,
                         const sigset_t& handled)
    : program_(program),
      handled_(handled),
      witness_(command),
      own_signals_(signalfd(-1, &handled, SFD_CLOEXEC)) {}

bool SignalRelay::take_own_signals() {
  constexpr timespec no_wait{};
  const std::size_t before = held_.size();
  for (siginfo_t got{}; sigtimedwait(&handled_, &got, &no_wait) > 0;) {
    if (got.si_signo != SIGCHLD)
      held_.push_back({{got.si_signo, got.si_pid}, Clock::now(), got.si_code});
  }
  return held_.size() > before;
}

// Like signals merge while they are pending, so one that the witness saw can stand for several of
// ours. Asking until no more of ours come keeps all of those in one round.
void SignalRelay::drop_witnessed() {
  do {
    for (const SentSignal& seen : witness_.ask()) witnessed_.push_back({seen});
  } while (take_own_signals());
  if (!apart_ && getpgid(program_) != getpgrp()) return witnessed_.clear();
  const auto erase_like = [](std::deque<Arrival>& arrivals, SentSignal signal) {
    return std::erase_if(arrivals, [&](const Arrival& one) { return one.signal == signal; }) > 0;
  };
  for (const Arrival& seen : std::deque(witnessed_)) {
    if (erase_like(held_, seen.signal)) erase_like(witnessed_, seen.signal);
  }
}

void SignalRelay::forward(const Arrival& arrival) const {
  // The terminal signals the whole group, so the program has it already. A hang-up is the
  // exception: it goes to the session's leader alone.
  const bool ours_alone = arrival.signal.number == SIGHUP && getsid(0) == getpid();
  if (arrival.code == SI_KERNEL && !ours_alone && getpgid(program_) == getpgrp()) return;
  if (arrival.code == SI_USER && arrival.signal.sender == program_) return;
  kill(program_, arrival.signal.number);
}

void SignalRelay::relay() {
  std::array<pollfd, 2> watched{
      {{own_signals_.get(), POLLIN, 0}, {witness_.descriptor(), POLLIN, 0}}};
  const bool waiting = !held_.empty() || !witnessed_.empty();
  const bool news = poll(watched.data(), watched.size(), waiting ? 5 : 200) != 0;
  const Clock::time_point overdue = Clock::now() - time_to_reach_all;
  if (take_own_signals() || news || waiting) drop_witnessed();
  for (; !held_.empty() && held_.front().time < overdue; held_.pop_front()) forward(held_.front());
  std::erase_if(witnessed_, [&](const Arrival& seen) { return seen.time < overdue; });
  if (apart_ || getpgid(program_) == getpgrp()) return;
  // What is sent to our group no longer reaches the program, so the witness must miss it too.
  witness_.leave_group();
  drop_witnessed();
  apart_ = true;
}

}  // namespace warpsight::launch
