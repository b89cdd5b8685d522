// Gets a `run` its capture folder. The runs of one job share one: the first writes the job's id
// into it, and each then claims its own rank there, so that a second job or a rerun is refused.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/job.hpp"

namespace warpsight::launch {

struct CaptureWish {
  /// Empty for a new name in the working folder.
  std::filesystem::path folder;
  std::string program;
  JobPlace place;
  /// Other runs of the job may write there too.
  bool shared = false;
  bool group_readable = false;
  /// Who claims a part of a shared capture. The default is the rank, or else the host.
  std::string claimant;
};

struct CaptureClaim {
  std::filesystem::path folder;
  /// Empty where the whole folder is this run's.
  std::filesystem::path claim;
  bool shared = false;

  /// Undoes the claim, for a program that never started. Other runs' files stay.
  void withdraw() const;
};

/// Throws Error where the folder cannot be made, or belongs to something else.
CaptureClaim claim_capture(const CaptureWish& wish);
/// Where the name is taken, it tries NAME-2, NAME-3 and so on, and a job's runs all arrive at the
/// same. It takes no folder of another user's. Throws Error where none can be made.
CaptureClaim claim_free_capture(CaptureWish wish);

/// With only letters, digits, `.`, `-` and `_`, and at most 100 of them.
std::string as_file_name(std::string text);

/// Marks a folder as a run's, and finds it again if it is moved. See capture/ownership.hpp.
class MarkedFolder {
 public:
  /// Throws Error.
  MarkedFolder(std::filesystem::path folder, std::string launcher);

  /// Where it is now. Empty if it was deleted, or moved to another file system.
  [[nodiscard]] std::optional<std::filesystem::path> find() const;
  void unmark() const;

 private:
  std::filesystem::path folder_;
  std::string launcher_;
  FileDescriptor handle_;
};

}  // namespace warpsight::launch
