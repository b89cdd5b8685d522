// The CPython in this process, found by its exported names. None of what is called needs the GIL.
#pragma once

#include <optional>
#include <string>

#include "record/python/frames.hpp"

namespace warpsight::record::python {

struct FrameText {
  std::string file;
  std::string function;
  std::uint32_t line = 0;
  /// A traceback leaves it out: the interpreter made it, or its function has not begun.
  bool hidden = false;
};

class Interpreter {
 public:
  /// Empty where the process has none. Throws Error for one whose frames cannot be read.
  static std::optional<Interpreter> find();

  [[nodiscard]] const Layout& layout() const { return *layout_; }
  [[nodiscard]] const std::string& version() const { return version_; }

  /// 0 for a thread that Python does not know, and for all once it has begun to shut down.
  [[nodiscard]] Address thread_state() const {
    return is_initialized_() != 0 ? reinterpret_cast<Address>(thread_state_()) : 0;
  }

  /// A thread's innermost frame, or 0.
  template <class Memory>
  [[nodiscard]] Address top_of(const Memory& memory, Address thread) const {
    // Shutting down frees the states of daemon threads under them, though not their frames.
    const auto follow = [&](Address from, Address offset) {
      const Address to = from != 0 ? load(memory, from + offset) : 0;
      return is_initialized_() != 0 ? to : 0;
    };
    const Address top = follow(thread, layout_->thread_frame);
    return layout_->minor == 11 || layout_->minor == 12 ? follow(top, layout_->cframe_frame) : top;
  }

  /// False where a sandbox forbids the system call that reads memory safely.
  [[nodiscard]] bool can_read_other_threads() const { return memory_.safe; }
  /// The address of an int that is 1 while garbage is being collected, or 0 if it is not found.
  [[nodiscard]] Address find_collecting_flag() const;

  /// Empty where the frame's code is not what the layout says. Safe for any frame, but slow.
  [[nodiscard]] std::optional<FrameText> describe(const RawFrame& frame) const;
  /// Whether the calling thread's frames can be followed, found without trusting any pointer.
  /// Empty where it has none.
  [[nodiscard]] std::optional<bool> passes_self_check() const;

 private:
  /// Safe, unless a sandbox forbids the system call.
  struct CarefulMemory {
    bool safe = false;
    bool copy(Address from, void* to, std::size_t size) const {
      return safe ? SafeMemory::copy(from, to, size) : DirectMemory::copy(from, to, size);
    }
  };

  [[nodiscard]] std::optional<std::string> text_at(Address field) const;

  const Layout* layout_ = nullptr;
  std::string version_;
  int (*is_initialized_)() = nullptr;
  void* (*thread_state_)() = nullptr;
  void* (*main_interpreter_)() = nullptr;
  Address runtime_ = 0;
  Address code_type_ = 0;
  CarefulMemory memory_;
};

}  // namespace warpsight::record::python
