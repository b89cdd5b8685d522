#include "cpython/tasks.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "base/timespec.hpp"

namespace warpsight::cpython {
namespace {

using model::ThreadId;
using model::Wait;

constexpr auto io_calls = std::to_array<long>({
    SYS_read,       SYS_write,       SYS_readv,    SYS_writev,  SYS_pread64,  SYS_pwrite64,
    SYS_preadv,     SYS_pwritev,     SYS_openat,   SYS_close,   SYS_fsync,    SYS_fdatasync,
    SYS_newfstatat, SYS_getdents64,  SYS_flock,    SYS_fcntl,   SYS_sendfile, SYS_accept,
    SYS_accept4,    SYS_connect,     SYS_recvfrom, SYS_recvmsg, SYS_sendto,   SYS_sendmsg,
    SYS_ppoll,      SYS_epoll_pwait,
#ifdef SYS_poll
    SYS_poll,       SYS_epoll_wait,  SYS_open,     SYS_stat,    SYS_lstat,    SYS_rename,
    SYS_unlink,
#endif
});

bool is_select(long call) {
#ifdef SYS_select
  if (call == SYS_select) return true;
#endif
  return call == SYS_pselect6;
}

/// A thread's id in each namespace that it is in, outermost first.
std::vector<ThreadId> ids_in_status(const std::string& status) {
  std::vector<ThreadId> ids;
  for (const std::string_view line : split(status, '\n')) {
    if (!line.starts_with("NSpid:")) continue;
    for (const std::string_view word : split(line, '\t')) {
      if (const auto id = parse_integer<std::uint32_t>(word)) ids.push_back(ThreadId{*id});
    }
  }
  return ids;
}

Wait wait_in_call(long call, Address first_argument) {
  if (call == SYS_futex || call == SYS_wait4 || call == SYS_waitid) return Wait::event;
  if (call == SYS_nanosleep || call == SYS_clock_nanosleep) return Wait::sleep;
  // Python 3.10 sleeps by waiting for no descriptor.
  if (is_select(call)) return first_argument == 0 ? Wait::sleep : Wait::io;
  return std::ranges::count(io_calls, call) > 0 ? Wait::io : Wait::other;
}

// A mutex that has waiters holds 2. The C library's other waits go by the wall clock.
bool waits_for_mutex(Address operation, Address expected) {
  operation &= ~Address{FUTEX_PRIVATE_FLAG};
  return operation == FUTEX_LOCK_PI ||
         ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && expected == 2);
}

}  // namespace

// The call's number or -1, its six arguments if it is one, and two registers.
Blockage parse_blockage(std::string_view text) {
  if (text.starts_with("running")) return {Wait::none};
  const std::vector<std::string_view> words = split(trim(text), ' ');
  if (words.size() < 2 || !words[1].starts_with("0x")) return {};
  const auto word = [&](std::size_t at) -> Address {
    if (at >= words.size() || !words[at].starts_with("0x")) return 0;
    return parse_integer<Address>(words[at].substr(2), 16).value_or(0);
  };
  const long call = parse_integer<long>(words[0]).value_or(-1);
  return {wait_in_call(call, word(1)), call == SYS_futex ? word(1) : 0,
          call == SYS_futex && waits_for_mutex(word(2), word(3)), word(words.size() - 2),
          word(words.size() - 1)};
}

Tasks::Tasks(std::uint32_t pid)
    : folder_(fmt::format("/proc/{}", pid)),
      is_other_(true),
      is_in_container_(ids_in_status(read_small_file(folder_ + "/status")).size() > 1) {}

ThreadId Tasks::outer_id(ThreadId thread) {
  constexpr std::int64_t time_between_listings = 100'000'000;
  if (!is_in_container_) return thread;
  if (!outer_ids_.contains(thread) && now_ns() - listed_at_ > time_between_listings) {
    listed_at_ = now_ns();
    outer_ids_.clear();
    for (const auto& status : glob_paths(folder_ + "/task/*/status")) {
      if (const auto ids = ids_in_status(read_small_file(status)); !ids.empty())
        outer_ids_[ids.back()] = ids.front();
    }
  }
  const auto known = outer_ids_.find(thread);
  return known != outer_ids_.end() ? known->second : ThreadId::none;
}

std::string Tasks::read(ThreadId thread, const char* file) {
  return read_small_file(fmt::format("{}/task/{}/{}", folder_, number_of(outer_id(thread)), file));
}

bool Tasks::has(ThreadId thread) { return !read(thread, "stat").empty(); }

std::optional<std::int64_t> Tasks::cpu_time(ThreadId thread) {
  if (is_other_) {
    const std::string times = read(thread, "schedstat");
    const auto time = parse_integer<std::int64_t>(times.substr(0, times.find(' ')));
    return time > 0 ? time : std::nullopt;
  }
  // The kernel's number for a thread's clock, as pthread_getcpuclockid makes it.
  const auto clock = static_cast<clockid_t>(~number_of(thread) << 3U | 6U);
  timespec used{};
  if (clock_gettime(clock, &used) != 0) return std::nullopt;
  return nanoseconds_of(used);
}

Blockage Tasks::blockage(ThreadId thread) {
  if (const std::string call = read(thread, "syscall"); !call.empty()) return parse_blockage(call);
  const std::string status = read(thread, "stat");
  const std::size_t name_end = status.rfind(") ");
  if (name_end == std::string::npos) return {};
  if (status[name_end + 2] == 'R') return {Wait::none};
  // A thread that is ending has lost that file too, so the main thread's decides.
  has_hidden_a_call_ = has_hidden_a_call_ || read_small_file(folder_ + "/syscall").empty();
  return {has_hidden_a_call_ ? Wait::hidden : Wait::other};
}

}  // namespace warpsight::cpython
