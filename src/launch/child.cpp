#include "launch/child.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/files.hpp"
#include "base/null_terminated.hpp"

namespace warpsight::launch {
namespace {

constexpr std::array forwarded_signals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                       SIGUSR2, SIGALRM, SIGURG,  SIGXCPU};

std::vector<std::string> environment_with(const model::EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.emplace_back(name).append("=").append(*value);
  }
  return entries;
}

[[noreturn]] void throw_errno(int code) { throw std::system_error(code, std::generic_category()); }

}  // namespace

int Ending::imitate() const {
  if (!signal) return status;
  prctl(PR_SET_DUMPABLE, 0);  // Unlike a limit of 0, it also stops a dump into a pipe.
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, *signal);
  std::ignore = std::signal(*signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::ignore = raise(*signal);
  return as_shell_status();  // A container's first process cannot signal itself.
}

Child::Child(const std::vector<std::string>& command, const model::EnvironmentChanges& changes) {
  const std::vector<std::string> environment = environment_with(changes);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno(errno);
  const FileDescriptor failure_in(ends[0]);
  FileDescriptor failure_out(ends[1]);

  sigemptyset(&handled_);
  sigaddset(&handled_, SIGCHLD);
  for (const int signal : forwarded_signals) sigaddset(&handled_, signal);
  pthread_sigmask(SIG_BLOCK, &handled_, &original_mask_);
  // Were it ignored, the exit status would be thrown away.
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);

  pid_ = fork();
  if (pid_ < 0) throw_errno(errno);
  if (pid_ == 0) {
    // The program starts only once there is a witness to its signals.
    close(failure_in.get());
    char none = 0;
    std::ignore = read(failure_out.get(), &none, 1);
    std::ignore = std::signal(SIGCHLD, on_child);
    pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
    execvpe(arguments.front(), arguments.data(), variables.data());
    const int problem = errno;
    std::ignore = write(failure_out.get(), &problem, sizeof problem);
    _exit(127);
  }
  failure_out = FileDescriptor();
  relay_ = std::make_unique<SignalRelay>(pid_, command, handled_);
  shutdown(failure_in.get(), SHUT_WR);
  int problem = 0;
  if (read(failure_in.get(), &problem, sizeof problem) == sizeof problem) {
    wait();
    throw_errno(problem);
  }
}

Ending Child::wait() {
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) relay_->relay();
  relay_.reset();
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.status = WEXITSTATUS(status)};
}

void Child::stop_forwarding() {
  constexpr timespec no_wait{};
  while (sigtimedwait(&handled_, nullptr, &no_wait) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace warpsight::launch
