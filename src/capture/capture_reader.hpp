#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "capture/attendance.hpp"
#include "capture/job_check.hpp"
#include "capture/segment_scan.hpp"
#include "model/source.hpp"

namespace warpsight::capture {

/// The segments of any number of captures, read as one. Segments are known by their content, so
/// renamed and compressed ones count, and a second copy of one does not.
class CaptureReader : public model::Source {
 public:
  /// Adds a capture folder or one segment file. False if it holds no segment.
  bool add(const std::filesystem::path& path);

  /// Whether a process may still be writing. On another host, any that has not ended may be.
  [[nodiscard]] bool is_live() const;

  /// When the earliest recording began.
  [[nodiscard]] std::int64_t origin() const;

  /// Reads host by host, interleaving each host's processes by time. Throws Error at the end if
  /// the captures were of different jobs.
  void read(model::ReadContext& context, model::Sink& sink) const override;

 private:
  using SegmentsByIndex = std::map<std::uint32_t, Segment>;
  void add(Segment segment, bool named_alone);

  std::map<std::string, std::map<std::uint64_t, SegmentsByIndex>> hosts_;
  std::vector<model::Gap> unreadable_;
  Attendance attendance_;
  JobCheck jobs_;
};

}  // namespace warpsight::capture
