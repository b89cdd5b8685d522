#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "capture/segment_scan.hpp"

namespace warpsight::capture {

/// Sees whether the captures that are read as one run are parts of one job, such as its hosts.
class JobCheck {
 public:
  void add(const Segment& segment);
  void follow(std::uint64_t token, const model::Batch& batch, const model::Dictionary& dictionary);
  /// Throws Error if two captures are of different jobs.
  void expect_one_job() const;

 private:
  /// The segments of one folder.
  struct Capture {
    std::set<std::uint64_t> processes;
    std::set<std::string> job_ids;
    /// Of the processes that used CUDA, since a launcher's rank may count hosts.
    std::set<std::int64_t> ranks;
    bool has_workers = false;
    std::int64_t start = model::end_of_time;
    std::int64_t end = 0;
  };
  struct Member {
    /// There are several if it was copied.
    std::set<std::filesystem::path> folders;
    bool is_launcher = false;
  };

  /// Empty if they are of one job.
  static std::string difference(const Capture& one, const Capture& other);

  std::map<std::filesystem::path, Capture> captures_;
  std::map<std::uint64_t, Member> members_;
};

}  // namespace warpsight::capture
