// Walks a thread's stack through code that keeps no frame pointers.
//
// Finding and running a frame's unwind table is what makes an unwinder slow. libgcc does that once
// for each return address, and the rule that results is kept. Only rules are kept here, so other
// callers, alloca, recursion and other stacks cannot mislead it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "record/native/binaries.hpp"
#include "record/native/stack_probe.hpp"

namespace warpsight::record {

struct CallSite {
  Binary* binary;
  /// Within the call instruction, as the process sees it.
  std::uintptr_t address;
};

/// A word of the stack that holds a return address or a frame pointer.
struct ReturnSlot {
  const std::uintptr_t* place;
  std::uintptr_t address;
};

/// Its owner keeps threads apart.
class Unwinder {
 public:
  static constexpr std::size_t max_frames = 256;

  /// Innermost first, without go-betweens, and valid until the next call. It ends before the binary
  /// that holds `boundary`, and at code that has no unwind table.
  std::span<const CallSite> walk(std::uintptr_t boundary);
  /// Gives a word of the stack, or 0 where it cannot be read.
  using StackReader = std::function<std::uintptr_t(std::uintptr_t)>;
  /// The same for another thread, from where it was interrupted. It also ends at a frame that no
  /// simple rule describes. No library may be unloaded meanwhile.
  std::span<const CallSite> walk_from(Registers at, const StackReader& read,
                                      std::uintptr_t boundary);
  /// Whether that walk began in one of the C library's functions that read or write files.
  [[nodiscard]] bool began_in_io() const { return began_in_io_; }
  /// Those that the latest walk passed. Empty unless it stayed on the thread's own stack.
  [[nodiscard]] std::span<const ReturnSlot> slots() const { return slots_; }
  Binaries& binaries() { return binaries_; }

 private:
  /// How to get from a frame to its caller's. Offsets of saved values are from the frame's top.
  struct Rule {
    enum class Top : std::uint8_t { none, from_sp, from_fp, computed };
    std::uintptr_t address = 0;
    const Binary* binary = nullptr;
    std::int32_t top_offset = 0;
    std::int32_t saved_fp = 0;  // 0 where the frame leaves that register alone.
    Top top = Top::none;
  };

  static Rule find_rule(const CallSite& call);
  const Rule& rule_at(const CallSite& call);
  /// Null where the walk ends.
  Binary* visit(std::uintptr_t address);

  Binaries binaries_;
  std::array<Rule, 8192> rules_{};

  // Of the walk under way.
  std::array<CallSite, max_frames> calls_{};
  std::vector<ReturnSlot> slots_;
  std::size_t count_ = 0;
  std::size_t visited_ = 0;
  std::uintptr_t boundary_ = 0;
  bool began_in_io_ = false;
  Binary* latest_ = nullptr;
};

}  // namespace warpsight::record
