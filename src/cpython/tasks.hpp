// What Linux tells of a process's threads, with no signal and no tracing.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cpython/memory.hpp"
#include "model/host_sample.hpp"

namespace warpsight::cpython {

struct Blockage {
  /// A futex is an `event` here, since only its address and the caller tell more.
  model::Wait wait = model::Wait::other;
  Address futex = 0;
  /// The futex is waited for as the C library's and Rust's mutexes are.
  bool is_mutex = false;
  /// The thread's stack pointer and its next instruction, or 0.
  Address sp = 0;
  Address pc = 0;
  friend bool operator==(const Blockage&, const Blockage&) = default;
};

/// From the text of /proc/PID/task/TID/syscall.
Blockage parse_blockage(std::string_view text);

/// Its ids of threads are those that the process itself has.
class Tasks {
 public:
  /// Those of the calling process.
  Tasks() = default;
  explicit Tasks(std::uint32_t pid);

  [[nodiscard]] bool has(model::ThreadId thread);
  /// As /proc has it, or `none`.
  [[nodiscard]] model::ThreadId outer_id(model::ThreadId thread);
  /// Empty where it is not told.
  [[nodiscard]] std::optional<std::int64_t> cpu_time(model::ThreadId thread);
  [[nodiscard]] Blockage blockage(model::ThreadId thread);
  /// Whether a blocked thread's system call was not told, as in gVisor.
  [[nodiscard]] bool has_hidden_a_call() const { return has_hidden_a_call_; }
  /// To be put before a path of the process's.
  [[nodiscard]] std::string root() const { return is_other_ ? folder_ + "/root" : ""; }

 private:
  [[nodiscard]] std::string read(model::ThreadId thread, const char* file);

  std::string folder_ = "/proc/self";
  bool is_other_ = false;
  bool is_in_container_ = false;
  std::map<model::ThreadId, model::ThreadId> outer_ids_;
  std::int64_t listed_at_ = 0;
  bool has_hidden_a_call_ = false;
};

}  // namespace warpsight::cpython
