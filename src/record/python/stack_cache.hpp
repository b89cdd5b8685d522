#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "model/ids.hpp"

namespace warpsight::record::python {

/// Finds a stack by its key with no lock. It has a fixed size, and forgets when it is full.
class StackCache {
 public:
  [[nodiscard]] std::optional<model::StackId> find(std::uint64_t key) const {
    for (const Entry& entry : sets_[key % sets_.size()].entries) {
      const std::uint64_t stack = entry.stack.load(std::memory_order_relaxed);
      if ((entry.check.load(std::memory_order_relaxed) ^ stack) == key)
        return static_cast<model::StackId>(stack);
    }
    return std::nullopt;
  }

  /// For one thread at a time.
  void store(std::uint64_t key, model::StackId id) {
    auto& entries = sets_[key % sets_.size()].entries;
    Entry* chosen = &entries[++turn_ % entries.size()];
    for (Entry& entry : entries) {
      if (entry.check.load(std::memory_order_relaxed) == 0) chosen = &entry;
    }
    const auto stack = static_cast<std::uint64_t>(id);
    chosen->stack.store(stack, std::memory_order_relaxed);
    chosen->check.store(key ^ stack, std::memory_order_relaxed);
  }

 private:
  // `check` is the key mixed with the stack, so that an entry read half written matches no key.
  struct Entry {
    std::atomic<std::uint64_t> check;
    std::atomic<std::uint64_t> stack;
  };
  struct alignas(64) Set {
    std::array<Entry, 4> entries;
  };
  std::array<Set, 8192> sets_;
  unsigned turn_ = 0;
};

}  // namespace warpsight::record::python
