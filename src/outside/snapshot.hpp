// One look at all Python threads of a process and of those below it.
#pragma once

#include "outside/python_process.hpp"

namespace warpsight::outside {

struct ProcessSnapshot {
  std::uint32_t pid = 0;
  std::optional<std::uint32_t> rank;
  /// The main thread comes first.
  std::vector<model::ThreadSample> threads;
};

/// Throws Error, with the remedy, if no process could be read. With `lists_all`, a process that has
/// no Python is listed too, with no threads.
std::vector<ProcessSnapshot> take_snapshot(std::uint32_t root, model::Dictionary& dictionary,
                                           bool lists_all);

}  // namespace warpsight::outside
