// A folder in a job's own /tmp, for a job that cannot reach our files: one in a container, or of
// another user. It has a copy of the recorder, and takes the capture until that is fetched.
#pragma once

#include <filesystem>

#include "base/files.hpp"

namespace warpsight::attach {

/// Whether the process is ours, and finds these very files at the same paths.
bool shares_files(std::uint32_t pid, std::initializer_list<std::filesystem::path> paths);

class Staging {
 public:
  /// Throws Error.
  Staging(std::uint32_t pid, const std::filesystem::path& recorder);
  Staging(const Staging&) = delete;
  ~Staging() { remove(); }

  /// As the job sees them.
  [[nodiscard]] std::filesystem::path recorder_inside() const;
  [[nodiscard]] std::filesystem::path capture_inside() const { return inside_ / capture_; }
  /// As we see it.
  [[nodiscard]] std::filesystem::path capture() const { return outside_ / capture_; }
  /// Throws Error.
  void fetch(const std::filesystem::path& destination) const;

 private:
  void remove() const;

  FileDescriptor parent_;
  FileDescriptor own_;
  std::filesystem::path inside_;
  std::filesystem::path outside_;
  std::string capture_;
};

}  // namespace warpsight::attach
