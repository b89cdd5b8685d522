#include "record/core/node_job.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/descriptor_table.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/job.hpp"
#include "base/null_terminated.hpp"
#include "base/worker.hpp"
#include "driver/shared_library.hpp"
#include "model/record_options.hpp"
#include "model/settings.hpp"

namespace warpsight::record {
namespace {

// It is used only on its Worker, whose descriptors the program cannot touch and whose signals are
// blocked.
class MonitorLink {
 public:
  /// The packed settings, or nothing.
  std::string start(const std::string& job_id) {
    // A hung file system must not hold the job up for longer.
    constexpr int patience_ms = 3000;
    std::array<int, 2> ends{};
    if (!take_empty_descriptor_table() ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return {};
    socket_ = FileDescriptor(ends[0]);
    far_end_ = ends[1];
    describe_monitor(job_id);
    spawn();
    close(far_end_);
    std::string settings = receive(patience_ms);
    if (settings.empty()) socket_ = FileDescriptor();
    return settings;
  }

  /// A scheduler kills what outlives the job, so the job waits for the monitor's last write.
  void end(int status) {
    constexpr int patience_ms = 2000;
    const auto byte = static_cast<unsigned char>(status);
    if (send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1) receive(patience_ms);
  }

 private:
  using Stack = std::array<std::max_align_t, 2048>;

  void describe_monitor(const std::string& job_id) {
    words_ = {driver::own_binary().parent_path().parent_path() / "bin" / "warpsight",
              model::node_monitor_argument, std::to_string(getpid()), job_id};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) variables_.emplace_back(*entry);
    }
    arguments_ = null_terminated(words_);
    environment_ = null_terminated(variables_);
  }

  // The program must get no SIGCHLD, and its wait() must find no child of ours. Both hold for a
  // child with no exit signal, but only until it calls exec, so the monitor is a grandchild. It is
  // orphaned at once, unless the program would inherit it, as a container's first process does.
  void spawn() {
    int is_reaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_reaper);
    inherits_orphans_ = getpid() == 1 || is_reaper != 0;
    const pid_t child = clone(run_child, stacks_[0].data() + stacks_[0].size(), CLONE_VM, this);
    if (child > 0 && !inherits_orphans_) waitpid(child, nullptr, __WCLONE);
  }

  // These two share the program's memory, and so make nothing but system calls.
  static int run_child(void* self) {
    auto& link = *static_cast<MonitorLink*>(self);
    syscall(SYS_close, link.socket_.get());
    syscall(SYS_setsid);
    const pid_t monitor = clone(run_monitor, link.stacks_[1].data() + link.stacks_[1].size(),
                                CLONE_VM | CLONE_VFORK | SIGCHLD, self);
    syscall(SYS_close, link.far_end_);
    if (monitor > 0 && link.inherits_orphans_) syscall(SYS_wait4, monitor, nullptr, 0, nullptr);
    return 0;
  }

  static int run_monitor(void* self) {
    const auto& link = *static_cast<MonitorLink*>(self);
    syscall(SYS_dup3, link.far_end_, STDIN_FILENO, 0);
    syscall(SYS_execve, link.arguments_.front(), link.arguments_.data(), link.environment_.data());
    return 127;
  }

  std::string receive(int patience_ms) {
    std::string message(1 << 14, '\0');
    pollfd readable{socket_.get(), POLLIN, 0};
    const ssize_t size = poll(&readable, 1, patience_ms) == 1
                             ? recv(socket_.get(), message.data(), message.size(), 0)
                             : 0;
    message.resize(std::max<ssize_t>(size, 0));
    return message;
  }

  FileDescriptor socket_;
  int far_end_ = -1;
  bool inherits_orphans_ = false;
  std::vector<std::string> words_, variables_;
  std::vector<char*> arguments_, environment_;
  std::array<Stack, 2> stacks_{};
};

struct NodeJob {
  pid_t pid = getpid();
  Worker worker{std::chrono::hours(1), [] { return false; }};
  MonitorLink link;
  std::optional<OverriddenEnvironment> settings;
};

void leave_node(int status, void* context) noexcept try {
  auto& job = *static_cast<NodeJob*>(context);
  if (job.pid == getpid()) job.worker.submit([&] { job.link.end(status); }).wait();
} catch (const std::exception&) {  // It is ignored, and the monitor ends when this process has.
}

}  // namespace

void join_node() {
  const bool is_our_command = std::string_view(program_invocation_short_name) == "warpsight";
  if (!environment_value(model::node_variable) || is_our_command ||
      dlsym(RTLD_DEFAULT, "warpsight_hooks_v1") == nullptr)
    return;
  auto* job = new NodeJob;  // A Worker is never destroyed.
  std::string settings;
  job->worker.submit([&, id = job_place().job_id] { settings = job->link.start(id); }).get();
  if (settings.empty()) return job->worker.retire();
  job->settings.emplace(model::unpacked_settings(settings.c_str()));
  on_exit(leave_node, job);
}

}  // namespace warpsight::record
