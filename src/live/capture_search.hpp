#pragma once

#include <filesystem>
#include <map>
#include <vector>

namespace warpsight::live {

/// Finds the captures to follow: the folders that were named, the folders in those, and those that
/// this user's processes are writing and that this user owns.
class CaptureSearch {
 public:
  enum class Origin { named, inside_named, running };

  /// Throws Error for a name that is no folder.
  explicit CaptureSearch(const std::vector<std::filesystem::path>& named);

  std::map<std::filesystem::path, Origin> find();

 private:
  struct Candidate {
    std::filesystem::path capture;
    unsigned looks = 0;
  };
  void add_running(std::map<std::filesystem::path, Origin>& found);

  std::vector<std::filesystem::path> named_;
  std::map<int, Candidate> by_pid_;
};

}  // namespace warpsight::live
