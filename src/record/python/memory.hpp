// The ways to read the interpreter's memory. Whatever reads frames takes any.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace warpsight::record::python {

using Address = std::uintptr_t;

// NOLINTBEGIN(performance-no-int-to-ptr)

/// For what cannot change meanwhile, such as the calling thread's own frames.
struct DirectMemory {
  static bool copy(Address from, void* to, std::size_t size) {
    std::memcpy(to, reinterpret_cast<const void*>(from), size);
    return true;
  }
};

/// Survives any address, at the cost of a system call.
struct SafeMemory {
  static bool copy(Address from, void* to, std::size_t size) {
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(from), size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
  }
};

// NOLINTEND(performance-no-int-to-ptr)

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

}  // namespace warpsight::record::python
