#pragma once

#include <map>
#include <set>
#include <string>

#include "capture/capture_format.hpp"

namespace warpsight::capture {

/// Finds the processes whose segments are all gone. A launcher names the processes that it heard
/// of, and each of those names its launcher.
class Attendance {
 public:
  /// `named_alone` says that the user chose this file, and so left out its launcher on purpose.
  void add(const SegmentHeader& header, bool named_alone);
  void follow(std::uint64_t token, const model::Batch& batch, const model::Dictionary& dictionary);
  /// `unidentified` counts the segments that are there, but too damaged to say whose they are.
  [[nodiscard]] std::vector<model::Gap> gaps(std::size_t unidentified) const;

 private:
  /// The first release named nobody, so there a process that `run` started is told by its events.
  struct Signs {
    bool from_recorder_library = false;
    bool has_devices = false;
    bool needs_no_guess = false;
  };

  std::set<std::string> present_;
  std::map<std::uint64_t, Signs> workers_;
  std::set<std::string> expected_processes_;
  std::set<std::string> expected_launchers_;
  bool any_launcher_ = false;
};

}  // namespace warpsight::capture
