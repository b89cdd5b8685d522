#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/source.hpp"

namespace warpsight::analysis {

/// Collects what is known about the run as a whole, and everything that its recording lacks.
class Coverage {
 public:
  explicit Coverage(const model::Dictionary& dictionary) : dictionary_(&dictionary) {}

  /// `origin` is when the recording began on the note's host.
  void add(const model::Note& note, std::int64_t origin, bool from_launcher);
  void add(const model::KernelTotal& total);
  void begin_process(const model::Process& process);
  void end_process(const model::Process& process, const model::ProcessEnd& end);
  void gap(const std::string& sentence);

  /// `unrecorded` counts launches that have no kernel record.
  void fill(Report& report, std::uint64_t unrecorded) const;
  /// Whether kernels may be missing from anywhere but the end.
  [[nodiscard]] bool lacks_kernels() const { return counts_.dropped > 0 || !gaps_.empty(); }

 private:
  const model::Dictionary* dictionary_;
  RunSummary run_;
  Completeness counts_;
  std::uint64_t dropped_events_ = 0;
  std::set<std::string> gaps_;
  std::set<std::string> remarks_;
  std::vector<std::uint32_t> cut_short_;
  std::vector<std::uint32_t> running_;
  bool launcher_cut_short_ = false;
  bool launcher_running_ = false;
  bool refused_ = false;
  bool paused_ = false;
  std::optional<std::int64_t> window_start_;
};

}  // namespace warpsight::analysis
