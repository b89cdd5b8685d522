// The ways to read the interpreter's memory. Whatever reads frames takes any.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>

namespace warpsight {

using Address = std::uintptr_t;

/// For what cannot change meanwhile, such as the calling thread's own frames.
struct DirectMemory {
  static bool copy(Address from, void* to, std::size_t size) {
    std::memcpy(to, reinterpret_cast<const void*>(from), size);
    return true;
  }
};

/// Survives any address, because the kernel does the copying: into a pipe, and out again.
/// (process_vm_readv would do too, but sandboxes kill a program for it.)
///
/// Only our own threads hold such pipes. Any other thread hands its copy to one of them and waits,
/// so the program's descriptors are not touched and its threads make no system call but futex.
/// A handover takes tens of microseconds, so ProbedMemory suits a hot path better.
class SafeMemory {
 public:
  static bool copy(Address from, void* to, std::size_t size);
  /// Runs `reads`, which must take no lock, with one handover for all its copies.
  /// False if it was not run, for want of a thread.
  static bool batch(const std::function<void()>& reads);
  /// False where the system refuses the pipe, so that every copy fails.
  static bool works();
  /// For a thread of ours that copies often, lasts for good and has no descriptors yet.
  static void give_this_thread_a_pipe();
  /// Ends the thread that copies for the others, until it is needed again.
  static void retire_helper();
};

/// While one lives, the calling thread's SafeMemory is that of another process.
class OtherMemory {
 public:
  /// `file` is an open /proc/PID/mem.
  explicit OtherMemory(int file);
  OtherMemory(const OtherMemory&) = delete;
  ~OtherMemory();
};

/// For a hot path that follows what may be no pointer at all. It asks the kernel whether each page
/// can be read, and then reads it. So it is not for memory that another thread may be freeing.
struct ProbedMemory {
  static bool is_readable(Address word);
  static bool copy(Address from, void* to, std::size_t size);
};

/// Safe like SafeMemory, but it reads whole blocks and keeps them. So it makes fewer system calls,
/// and the fields of a frame that is changing come from one moment.
class SnapshotMemory {
 public:
  bool copy(Address from, void* to, std::size_t size) const {
    for (auto* out = static_cast<char*>(to); size > 0;) {
      const Address number = from / block_bytes;
      Block& block = blocks_[number % blocks_.size()];
      if (block.number != number) {
        block.number = no_block;
        if (!SafeMemory::copy(number * block_bytes, block.bytes.data(), block_bytes)) return false;
        block.number = number;
      }
      const std::size_t part = std::min(size, block_bytes - from % block_bytes);
      out = std::copy_n(&block.bytes[from % block_bytes], part, out);
      from += part;
      size -= part;
    }
    return true;
  }

  void forget() {
    for (Block& block : blocks_) block.number = no_block;
  }

 private:
  static constexpr std::size_t block_bytes = 1024;  // It never spans two pages.
  static constexpr Address no_block = ~Address{0};
  struct Block {
    Address number = no_block;
    std::array<char, block_bytes> bytes{};
  };
  mutable std::array<Block, 16> blocks_;
};

/// 0 where it cannot be read.
template <class Value = Address, class Memory>
Value load(const Memory& memory, Address from) {
  Value value{};
  return memory.copy(from, &value, sizeof value) ? value : Value{};
}

}  // namespace warpsight
