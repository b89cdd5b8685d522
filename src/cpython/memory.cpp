#include "cpython/memory.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <memory>
#include <mutex>
#include <utility>

#include "base/descriptor_table.hpp"
#include "base/worker.hpp"

namespace warpsight {
namespace {

// It belongs to one thread of ours, which blocks SIGPIPE. Where that thread has to share the
// program's descriptors, the pipe is checked before each use and opened again if it has gone.
class CopyPipe {
 public:
  CopyPipe() : shares_table_(!take_empty_descriptor_table()) { open_again(); }

  bool copy(Address from, char* to, std::size_t size) {
    if (!(is_ours(ends_[0]) && is_ours(ends_[1])) && !open_again()) return false;
    for (std::size_t done = 0; done < size; done += PIPE_BUF) {
      const long part = static_cast<long>(std::min<std::size_t>(size - done, PIPE_BUF));
      // Sanitizers would object to write(), since it may pass memory that was freed. The read comes
      // even after a failure, so that nothing is left in the pipe.
      const bool written = syscall(SYS_write, ends_[1], from + done, part) == part;
      if (read(ends_[0], to + done, part) != part || !written) return false;
    }
    return true;
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static Identity identity_of(int end) {
    struct stat status{};
    fstat(end, &status);
    return {status.st_dev, status.st_ino};
  }

  [[nodiscard]] bool is_ours(int end) const {
    return end >= 0 && (!shares_table_ || identity_of(end) == identity_);
  }

  bool open_again() {
    for (int& end : ends_) {
      if (is_ours(end)) close(end);
      end = -1;
    }
    if (pipe2(ends_.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
    if (!shares_table_) return true;
    // A program's next file gets the lowest free number, so it will hardly be one of these.
    constexpr int high_number = 900;
    identity_ = identity_of(ends_[0]);
    for (int& end : ends_) {
      const int moved = fcntl(end, F_DUPFD_CLOEXEC, high_number);
      if (moved >= 0) close(std::exchange(end, moved));
    }
    return true;
  }

  bool shares_table_;
  std::array<int, 2> ends_{-1, -1};
  Identity identity_;
};

thread_local CopyPipe* own_pipe = nullptr;
thread_local int other_memory = -1;

// The thread that copies for those that have no pipe.
struct CopyThread {
  std::once_flag started;
  Worker* worker = nullptr;  // A Worker is never destroyed.
};

std::atomic<CopyThread*> process_copy_thread = nullptr;

// The child has none of its parent's threads.
[[gnu::constructor]] void forget_copy_thread_at_forks() {
  pthread_atfork(nullptr, nullptr, [] { process_copy_thread = nullptr; });
}

Worker& copy_worker() {
  CopyThread* thread = process_copy_thread;
  if (thread == nullptr) {
    auto fresh = std::make_unique<CopyThread>();
    if (process_copy_thread.compare_exchange_strong(thread, fresh.get())) thread = fresh.release();
  }
  std::call_once(thread->started, [thread] {
    thread->worker = new Worker(std::chrono::hours(1), [] { return false; });
  });
  return *thread->worker;
}

}  // namespace

// The kernel reads the set of signals before it refuses the operation, so nothing changes.
bool ProbedMemory::is_readable(Address word) {
  return syscall(SYS_rt_sigprocmask, -1, word, nullptr, sizeof word) != 0 && errno == EINVAL;
}

[[gnu::no_sanitize("address", "thread")]] bool ProbedMemory::copy(Address from, void* to,
                                                                  std::size_t size) {
  constexpr Address page = 4096;
  // An emulator may refuse the operation first, and then every address would seem readable.
  if (static const bool probe_works = !is_readable(sizeof from); !probe_works)
    return SafeMemory::copy(from, to, size);
  if (from + size < from) return false;
  for (Address at = from & ~(page - 1); size > 0 && at < from + size; at += page) {
    if (!is_readable(at)) return false;
  }
  // Sanitizers would check memcpy.
  const auto* bytes = reinterpret_cast<const volatile char*>(from);
  for (std::size_t at = 0; at < size; ++at) static_cast<char*>(to)[at] = bytes[at];
  return true;
}

OtherMemory::OtherMemory(int file) { other_memory = file; }

OtherMemory::~OtherMemory() { other_memory = -1; }

bool SafeMemory::copy(Address from, void* to, std::size_t size) {
  if (other_memory >= 0)
    return std::cmp_equal(pread(other_memory, to, size, static_cast<off_t>(from)), size);
  bool copied = false;
  const auto read = [&] { copied = own_pipe->copy(from, static_cast<char*>(to), size); };
  batch(std::cref(read));
  return copied;
}

bool SafeMemory::batch(const std::function<void()>& reads) try {
  if (own_pipe != nullptr || other_memory >= 0) {
    reads();
    return true;
  }
  const auto run = [&] {
    give_this_thread_a_pipe();
    reads();
  };
  copy_worker().submit(run).get();
  return true;
} catch (const std::exception&) {
  return false;
}

bool SafeMemory::works() {
  static constexpr char one = 1;
  return other_memory >= 0 || load<char>(SafeMemory(), reinterpret_cast<Address>(&one)) == one;
}

void SafeMemory::retire_helper() {
  if (process_copy_thread != nullptr) copy_worker().retire();
}

void SafeMemory::give_this_thread_a_pipe() {
  if (own_pipe == nullptr) own_pipe = new CopyPipe;
}

}  // namespace warpsight
