// Captures the registers and the stack of a running thread of this process, which notices nothing:
// a software timer of the kernel's copies them. No signal, tracing or hardware counter is used.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/files.hpp"
#include "model/ids.hpp"

namespace warpsight::record {

struct Registers {
  std::uintptr_t pc = 0;
  std::uintptr_t sp = 0;
  std::uintptr_t fp = 0;  // 0 where it is not known.
};

struct StackCopy {
  std::int64_t time = 0;
  Registers registers;
  std::vector<std::uintptr_t> words;  // From `sp` up.
};

/// For a thread of ours with a descriptor table of its own. Its timer runs only within `capture`.
class StackProbe {
 public:
  explicit StackProbe(model::ThreadId thread);
  StackProbe(const StackProbe&) = delete;
  ~StackProbe();

  /// The errno that keeps it from working, or 0.
  [[nodiscard]] int problem() const { return problem_; }
  /// Empty if the thread did not run meanwhile, or only in the kernel where that may not be seen.
  std::optional<StackCopy> capture();

 private:
  std::optional<StackCopy> take_sample();

  FileDescriptor event_;
  void* ring_ = nullptr;
  int problem_ = 0;
  bool sees_kernel_ = true;
  /// The timer is to stop itself after its next sample.
  bool is_limited_ = false;
};

}  // namespace warpsight::record
