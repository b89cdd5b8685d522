#pragma once

#include <cstdint>
#include <unordered_map>

#include "record/journal/journal.hpp"
#include "record/native/unwinder.hpp"

namespace warpsight::record {

/// A stack that was walked, by its return addresses and their places.
struct StackMemo {
  /// Innermost first, so each place is in a frame that the one before has shown to be there.
  [[nodiscard, gnu::no_sanitize("address", "thread")]] bool is_on_stack() const {
    for (const ReturnSlot& slot : slots) {
      if (*slot.place != slot.address) return false;
    }
    return !slots.empty();
  }

  std::vector<ReturnSlot> slots;
  /// A call in each of its binaries, since another can be loaded in one's place.
  std::vector<CallSite> binaries;
  std::uint64_t result = 0;
};

/// By the depth of the stack, and any hash that is likely to go with it.
class StackMemos {
 public:
  StackMemo& at(const void* frame, std::uint64_t hint) {
    constexpr std::size_t most_memos = 8192;
    if (memos_.size() > most_memos) memos_.clear();
    return memos_[hint ^ reinterpret_cast<std::uintptr_t>(frame)];
  }

 private:
  std::unordered_map<std::uint64_t, StackMemo> memos_;
};

/// The stacks of C and C++ code, as binaries and addresses. Any thread may ask for its own.
class NativeStacks {
 public:
  /// Past this many frames in all stacks, a new stack keeps only its innermost ones.
  static constexpr std::size_t max_nodes = 128 << 10;
  static constexpr std::size_t short_depth = 12;

  /// It asks the loader, so make it outside the driver's callbacks.
  explicit NativeStacks(Journal& journal);

  /// The calling thread's stack. Given its Python stack, that and the frames inside its innermost.
  model::StackId current(model::StackId python);
  /// A hash of the calling thread's stack. If that is the same as at the last call with this
  /// `hint`, comparing its return addresses shows it, and nothing is unwound.
  std::uint64_t fingerprint(StackMemos& memos, std::uint64_t hint, bool below_python);

  struct Sample {
    model::StackId stack{};
    bool is_in_io = false;
  };
  /// As `current`, for another thread that is at `registers`. It waits for the loader.
  Sample of_other_thread(const Registers& registers, const Unwinder::StackReader& read,
                         model::StackId python);

 private:
  model::StackId intern_within_limit(model::StackId python, std::span<const CallSite> calls);
  std::optional<model::StackId> intern(model::StackId stack, std::span<const CallSite> calls,
                                       std::size_t node_limit);

  Journal* journal_;
  std::uintptr_t interpreter_;
  SpinningMutex mutex_;  // Guards the rest.
  Unwinder unwinder_;
  StackMemos memos_;
  std::unordered_map<model::StackNode, model::StackId, model::NodeHash> nodes_;
  bool shortened_ = false;
};

}  // namespace warpsight::record
