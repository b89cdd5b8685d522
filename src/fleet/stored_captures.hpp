#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace warpsight::fleet {

struct StoredCapture {
  std::filesystem::path path;  // Absolute.
  /// It changes with any of its segments.
  std::uint64_t fingerprint = 0;
};

/// Each of `folders` is a capture, or has captures at most six folders down. Links inside them are
/// not followed. A folder that cannot be read counts as a capture, so that it is not missed in
/// silence. Throws Error for a name that is no readable folder.
void for_each_capture(const std::vector<std::string>& folders,
                      const std::function<void(const StoredCapture&)>& visit);

}  // namespace warpsight::fleet
