#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/files.hpp"

namespace warpsight {

/// A private file in TMPDIR. Every member throws Error where the disk refuses.
class ScratchFile {
 public:
  /// Without a name it vanishes even if the process is killed.
  explicit ScratchFile(bool named = false);
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile();

  /// Returns the offset of the bytes.
  std::uint64_t append(const void* bytes, std::size_t size);
  void read(std::uint64_t offset, void* bytes, std::size_t size) const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  void check(int problem) const;

  std::string path_;
  FileDescriptor file_;
  bool named_;
  std::uint64_t size_ = 0;
};

}  // namespace warpsight
