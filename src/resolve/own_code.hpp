#pragma once

#include <string>
#include <vector>

namespace warpsight::resolve {

/// Files, folders or installed packages.
struct OwnCode {
  std::vector<std::string> own;      // They count as the user's.
  std::vector<std::string> skipped;  // They never do, so their callers get their time.
};

}  // namespace warpsight::resolve
