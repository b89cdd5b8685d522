// The two ways to get at a segment's bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace warpsight::capture {

class SegmentBytes {
 public:
  virtual ~SegmentBytes() = default;
  /// Returns whether all `size` bytes are there. A false size takes no memory.
  virtual bool read(std::uint64_t offset, std::size_t size, std::string& bytes) = 0;
  /// Whether a living process holds the file's lock.
  [[nodiscard]] virtual bool has_writer() const = 0;
};

/// A file that the user named, gzipped or not. It is read only forwards, and a short read gives
/// the bytes that there are. Throws Error if it cannot be opened.
std::unique_ptr<SegmentBytes> open_stored(const std::filesystem::path& path);

/// A file that may still grow, so any part can be read again. The folder may be another user's, so
/// neither a link nor a pipe is followed. Null if it cannot be opened.
std::unique_ptr<SegmentBytes> open_growing(const std::filesystem::path& path);

}  // namespace warpsight::capture
