// What each rank of a job did. Only lengths of time are compared, never two hosts' clocks.
#pragma once

#include <map>
#include <set>

#include "analysis/report.hpp"
#include "analysis/timelines.hpp"
#include "model/source.hpp"

namespace warpsight::analysis {

/// Of one process.
class RankActivity {
 public:
  void add(const model::Kernel& kernel, bool collective);
  void add(const model::Copy& copy);
  void add(const model::Note& note);
  void add(const model::KernelTotal& total) { kernels_.add(total); }
  void settle(std::int64_t time);

 private:
  friend class RankTally;

  std::optional<std::int64_t> rank_, world_size_, exit_status_, signal_;
  model::KernelTotal kernels_;
  std::map<std::uint32_t, Timeline<Overlap>> by_device_;
  std::int64_t first_ = model::end_of_time;
  std::int64_t last_ = 0;
  /// Gloo copies a tensor to the host and back, on a stream that runs no kernels.
  BusyTime exchanges_;
  std::map<std::uint32_t, model::Copy> sent_by_stream_;
  std::set<std::uint32_t> kernel_streams_;
  std::uint32_t last_stream_ = model::no_id;
  /// The first wait shows only who started last.
  std::pair<std::int64_t, std::int64_t> first_wait_{model::end_of_time, 0};
};

class RankTally {
 public:
  /// `fault` is the name of the error that the GPU faulted with, if it did.
  void add(const model::Process& process, const RankActivity& activity,
           model::ProcessEnd::State end, const std::string& fault);
  /// Adds the rows, and findings on a straggler and on ranks that died.
  void fill(Report& report) const;

 private:
  struct Launcher {
    std::string host;
    std::int64_t rank = 0;
    std::optional<std::int64_t> world_size;
    std::string death;
  };

  std::map<std::int64_t, RankRow> ranks_;
  std::vector<RankRow> unranked_;
  std::vector<Launcher> launchers_;
  std::optional<std::int64_t> world_size_;
};

}  // namespace warpsight::analysis
