// Stands between all of the program's binaries and a few functions that they import, as LD_PRELOAD
// would, by changing the addresses that the dynamic linker stored.
//
// Libraries that are loaded later are covered before the program can call them. It reaches a new
// library through dlsym, so dlsym is one of those functions, and each call of it first covers
// whatever is new.
#pragma once

#include <string_view>

namespace warpsight::record {

struct Replacements {
  /// A quick first test of each import. The loader's lock is held, so it must not call the loader.
  bool (*concerns)(std::string_view symbol);
  /// What takes the place of a function that a binary imports. Null leaves it alone.
  void* (*for_import)(std::string_view symbol);
  /// What dlsym answers, in place of a function that it finds. Null leaves it alone.
  void* (*for_lookup)(std::string_view symbol);
};

/// Again, if the replacements change. Warpsight's own binaries, the C library, the driver and CUPTI
/// are left alone.
void interpose(const Replacements& replacements);
/// Covers what was loaded since. It can wait for the dynamic linker.
void interpose_in_new_libraries();
/// Puts back the addresses that the latest `interpose` changed.
void withdraw_interposition();
/// In a forked child. dlsym then does nothing more than its own work.
void stop_interposing();

/// Whether any loaded binary, but those that are left alone, imports `symbol`.
bool is_imported(std::string_view symbol);

}  // namespace warpsight::record
