// The jobs of many captures, sorted and summed by SQLite so that memory stays flat. What was read
// of a finished capture is kept in the user's cache, until its files or this program change.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fleet/job_tables.hpp"

namespace warpsight::fleet {

class JobList {
 public:
  using Visit = std::function<void(Row)>;

  /// `progress` gets the number of captures so far, whenever one has to be read. Throws Error.
  JobList(const std::vector<std::string>& folders,
          const std::function<void(std::uint64_t)>& progress);

  /// Rows of `jobs_schema`, with the most waste first.
  void for_each_job(const Visit& visit);
  /// Rows of the user, and the jobs, GPU time and wasted time that are theirs.
  void for_each_user(const Visit& visit);
  /// Rows of the cause, its jobs and its wasted time.
  void for_each_cause(const Visit& visit);

 private:
  void open(const std::string& path);
  void list(const std::vector<std::string>& folders,
            const std::function<void(std::uint64_t)>& progress);
  void query(const std::string& sql, const Visit& visit);

  std::optional<exports::SqliteDatabase> database_;
};

}  // namespace warpsight::fleet
