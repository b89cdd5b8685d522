#include "attach/safe_point.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/timespec.hpp"

namespace warpsight::attach {
namespace {

constexpr std::int64_t longest_repeated_wait = 100'000'000;

Safety safety_of_sleep(std::uint64_t length, int memory) {
  timespec time{};
  return pread(memory, &time, sizeof time, static_cast<off_t>(length)) == sizeof time &&
                 time.tv_sec == 0 && nanoseconds_of(time) <= longest_repeated_wait
             ? Safety::waits_anew
             : Safety::unsafe;
}

}  // namespace

Safety safety_of_thread(const std::filesystem::path& task, int memory) {
  // A shadow stack would not let the function return into the C library.
  if (read_small_file(task / "status").find("features:\tshstk") != std::string::npos)
    return Safety::unsafe;
  const std::string text = read_small_file(task / "syscall");
  if (text.starts_with("running")) return Safety::running;
  const std::vector<std::string_view> words = split(trim(text), ' ');
  SystemCall call;
  if (words.size() <= call.arguments.size()) return Safety::unsafe;
  call.number = parse_integer<long>(words[0]).value_or(-1);
  for (std::size_t at = 0; at < call.arguments.size(); ++at)
    call.arguments.at(at) = parse_integer<std::uint64_t>(words[at + 1].substr(2), 16).value_or(0);
  return safety_of(call, memory);
}

// A plain FUTEX_WAIT is how the C library waits for its own locks.
Safety safety_of(const SystemCall& call, int memory) {
  const auto& argument = call.arguments;
  const auto exact_if = [](bool holds) { return holds ? Safety::exact : Safety::unsafe; };
  switch (call.number) {
#ifdef SYS_poll
    case SYS_poll: {
      const auto milliseconds = static_cast<std::int32_t>(argument[2]);
      if (milliseconds < 0) return Safety::exact;
      return milliseconds <= longest_repeated_wait / 1'000'000 ? Safety::waits_anew
                                                               : Safety::unsafe;
    }
    case SYS_select:
      return Safety::exact;
#endif
    // These two write back the time that is left. A mask of their own would be lost.
    case SYS_ppoll:
      return exact_if(argument[3] == 0);
    case SYS_pselect6:
      return exact_if(argument[5] == 0);
    case SYS_futex:
      return exact_if((argument[1] & static_cast<std::uint32_t>(FUTEX_CMD_MASK)) ==
                      FUTEX_WAIT_BITSET);
    case SYS_clock_nanosleep:
      return (argument[1] & TIMER_ABSTIME) != 0 ? Safety::exact
                                                : safety_of_sleep(argument[2], memory);
    case SYS_nanosleep:
      return safety_of_sleep(argument[0], memory);
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_rt_sigtimedwait:
    case SYS_semtimedop:
    case SYS_io_getevents:
      return Safety::fragile;
    default:
      return Safety::unsafe;
  }
}

bool has_children(std::uint32_t pid, std::uint32_t thread) {
  return !read_small_file(fmt::format("/proc/{}/task/{}/children", pid, thread)).empty();
}

std::vector<std::uint32_t> threads_to_borrow(std::uint32_t pid, int memory, Safety worst) {
  std::vector<std::tuple<bool, Safety, std::uint32_t>> found;
  bool has_fragile_wait = false;
  for (const auto& task : glob_paths(fmt::format("/proc/{}/task/*", pid))) {
    const std::uint32_t thread = parse_integer<std::uint32_t>(task.filename().string()).value_or(0);
    // A thread of an earlier recording may be about to end.
    if (read_small_file(task / "comm").starts_with("warpsight") && thread != pid) continue;
    const Safety safety = safety_of_thread(task, memory);
    has_fragile_wait = has_fragile_wait || safety == Safety::fragile;
    if (safety <= worst && !has_children(pid, thread))
      found.emplace_back(thread == pid || safety == Safety::running, safety, thread);
  }
  // Signals are meant for the main thread, and one that runs may be about to fork.
  std::erase_if(found, [&](const auto& one) { return has_fragile_wait && std::get<bool>(one); });
  std::ranges::sort(found);
  std::vector<std::uint32_t> threads;
  threads.reserve(found.size());
  for (const auto& one : found) threads.push_back(std::get<std::uint32_t>(one));
  return threads;
}

}  // namespace warpsight::attach
