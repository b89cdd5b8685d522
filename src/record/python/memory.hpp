// The two ways to read the interpreter's memory. Whatever reads frames takes either.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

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

/// 0 where it cannot be read.
template <class Value = Address, class Memory>
Value load(const Memory& memory, Address from) {
  Value value{};
  return memory.copy(from, &value, sizeof value) ? value : Value{};
}

}  // namespace warpsight::record::python
