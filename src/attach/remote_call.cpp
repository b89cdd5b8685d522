#include "attach/remote_call.hpp"

#include "base/fail.hpp"

#ifdef __x86_64__

#include <cpuid.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

#include "attach/safe_point.hpp"
#include "attach/traced_thread.hpp"
#include "base/files.hpp"

namespace warpsight::attach {
namespace {

using Clock = TracedThread::Clock;

// sigreturn forgets that a call was interrupted, so the thread goes back to just before it.
bool rewind_to_safe_point(user_regs_struct& registers, const RemoteCall& call, int memory) {
  const auto number = static_cast<long>(registers.orig_rax);
  if (number < 0) return call.is_safe_code(registers.rip);
  // The kernel's ERESTARTSYS to ERESTART_RESTARTBLOCK.
  const auto result = static_cast<long>(registers.rax);
  const SystemCall waiting{
      number,
      {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
  if (result > -512 || result < -516 || safety_of(waiting, memory) >= Safety::unsafe) return false;
  registers.rax = registers.orig_rax;
  registers.rip -= 2;
  return true;
}

// As a signal frame has them: no larger than the parts in use, between the kernel's two marks.
std::optional<std::string> vector_registers_of(const TracedThread& thread) {
  constexpr std::size_t marks_at = 464;
  constexpr std::size_t header_at = 512;
  std::string state(64 << 10, '\0');
  iovec whole{state.data(), state.size()};
  if (!thread.request(PTRACE_GETREGSET, NT_X86_XSTATE, &whole)) return std::nullopt;
  std::uint64_t in_use = 0;
  std::memcpy(&in_use, &state[header_at], sizeof in_use);
  std::uint32_t size = header_at + 64;
  for (unsigned part = 2; part < 63; ++part) {
    unsigned bytes = 0, offset = 0, ignored = 0;
    if ((in_use >> part & 1U) != 0)
      __get_cpuid_count(0xd, part, &bytes, &offset, &ignored, &ignored);
    size = std::max(size, offset + bytes);
  }
  const std::uint32_t last_mark = FP_XSTATE_MAGIC2;
  const _fpx_sw_bytes marks{FP_XSTATE_MAGIC1, size + 4, in_use | 3U, size};
  std::memcpy(&state[marks_at], &marks, sizeof marks);
  std::memcpy(&state[size], &last_mark, sizeof last_mark);
  state.resize(whole.iov_len + sizeof last_mark);
  return state;
}

ucontext_t context_of(const user_regs_struct& r, std::uint64_t vector_registers,
                      std::uint64_t blocked_signals) {
  constexpr unsigned long has_xstate_and_ss = 0x7;
  ucontext_t context{.uc_flags = has_xstate_and_ss};
  context.uc_stack.ss_flags = 0x7f;  // The kernel leaves the alternate stack alone for bad flags.
  const std::array saved{r.r8,
                         r.r9,
                         r.r10,
                         r.r11,
                         r.r12,
                         r.r13,
                         r.r14,
                         r.r15,
                         r.rdi,
                         r.rsi,
                         r.rbp,
                         r.rbx,
                         r.rdx,
                         r.rax,
                         r.rcx,
                         r.rsp,
                         r.rip,
                         r.eflags,
                         r.cs | r.ss << 48U};
  static_assert(saved.size() == REG_CSGSFS + 1);
  std::memcpy(std::data(context.uc_mcontext.gregs), saved.data(), sizeof saved);
  context.uc_mcontext.fpregs = std::bit_cast<fpregset_t>(vector_registers);
  std::memcpy(&context.uc_sigmask, &blocked_signals, sizeof blocked_signals);
  return context;
}

/// Returns the stack pointer that the thread will have at its sigreturn.
std::optional<std::uint64_t> divert(const TracedThread& thread, const RemoteCall& call,
                                    int memory) {
  constexpr std::uint64_t red_zone = 128;
  user_regs_struct registers{};
  std::uint64_t blocked = 0;
  if (!thread.request(PTRACE_GETREGS, 0, &registers) ||
      !thread.request(PTRACE_GETSIGMASK, sizeof blocked, &blocked) ||
      !rewind_to_safe_point(registers, call, memory))
    return std::nullopt;
  const auto vectors = vector_registers_of(thread);
  if (!vectors) return std::nullopt;

  std::uint64_t top = registers.rsp - red_zone;
  bool is_written = true;
  const auto push = [&](const void* bytes, std::size_t size, std::uint64_t alignment) {
    top = (top - size) & -alignment;
    is_written =
        is_written && std::cmp_equal(pwrite(memory, bytes, size, static_cast<off_t>(top)), size);
    return top;
  };
  const std::string text(call.text);
  const std::uint64_t argument = push(text.c_str(), text.size() + 1, 16);
  const ucontext_t context =
      context_of(registers, push(vectors->data(), vectors->size(), 64), blocked);
  const std::uint64_t frame = push(&context, sizeof context, 16);
  registers.rsp = push(&call.restorer, sizeof call.restorer, 8);
  registers.rip = call.function;
  registers.rdi = argument;
  registers.rsi = call.second_argument;
  registers.orig_rax = ~0ULL;
  registers.eflags &= ~0x400ULL;  // A function expects to copy forwards.
  if (!is_written || !thread.request(PTRACE_SETREGS, 0, &registers)) return std::nullopt;
  // This comes second, so that our death cannot leave signals blocked.
  const std::uint64_t all = ~0ULL;
  thread.request(PTRACE_SETSIGMASK, sizeof all, &all);
  return frame;
}

CallOutcome follow_call(TracedThread& thread, std::uint64_t frame, Clock::time_point deadline) {
  user_regs_struct registers{};
  while (thread.run_to_system_call(deadline) && thread.request(PTRACE_GETREGS, 0, &registers)) {
    if (registers.orig_rax == SYS_rt_sigreturn && registers.rsp == frame)
      return CallOutcome::returned;
  }
  return thread.problem() != 0 ? CallOutcome::gone : CallOutcome::timed_out;
}

}  // namespace

CallOutcome call_in_process(std::uint32_t pid, const RemoteCall& call,
                            std::chrono::milliseconds patience) {
  const FileDescriptor memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDWR | O_CLOEXEC));
  if (!memory)
    return errno == EACCES || errno == EPERM ? CallOutcome::forbidden : CallOutcome::gone;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point now = start; now < start + patience; now = Clock::now()) {
    // To stop a thread that runs can make a call fail that it is just entering.
    const Safety worst = now < start + patience / 8 ? Safety::waits_anew : Safety::running;
    for (const std::uint32_t id : threads_to_borrow(pid, memory.get(), worst)) {
      TracedThread thread(id);
      if (thread.problem() == EPERM &&
          access(fmt::format("/proc/{}/task/{}/exe", pid, id).c_str(), F_OK) == 0)
        return CallOutcome::forbidden;
      if (thread.problem() != 0 || !thread.stop(start + patience) || has_children(pid, id))
        continue;
      if (const auto frame = divert(thread, call, memory.get()))
        return follow_call(thread, *frame, Clock::now() + patience);
    }
    if (access(fmt::format("/proc/{}/exe", pid).c_str(), F_OK) != 0) return CallOutcome::gone;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return CallOutcome::no_safe_point;
}

}  // namespace warpsight::attach

#else

warpsight::attach::CallOutcome warpsight::attach::call_in_process(std::uint32_t, const RemoteCall&,
                                                                  std::chrono::milliseconds) {
  fail(ErrorKind::unavailable,
       "attach needs an x86-64 processor. Start the job with warpsight run --sample instead.");
}

#endif
