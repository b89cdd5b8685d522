#pragma once

#include <map>
#include <string>
#include <vector>

#include "warpsight/lines.hpp"

namespace warpsight::exports {

/// A profile in pprof's format, before compression.
class Pprof {
 public:
  /// The type and the unit of each of a sample's values.
  Pprof(const std::vector<std::pair<std::string, std::string>>& kinds, std::size_t default_kind);

  void add_comment(const std::string& text);
  /// For a continuous profiler: the stretch of the wall clock that it is of.
  void set_period(std::int64_t start, std::int64_t length);
  /// A kernel is shown by its short name.
  std::uint64_t location(const Place& place, bool is_kernel = false);
  /// The innermost location is first.
  void add_sample(const std::vector<std::uint64_t>& stack, const std::vector<std::uint64_t>& values,
                  const std::map<std::string, std::string>& labels = {});
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  /// It writes to the profile, so it must be called while no part of that is open.
  std::int64_t string(const std::string& text);
  void add_kind(int field, const std::pair<std::string, std::string>& kind);

  std::pair<std::string, std::string> default_kind_;
  std::string bytes_;
  std::map<std::string, std::int64_t> strings_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> functions_;
  std::map<Place, std::uint64_t> locations_;
};

}  // namespace warpsight::exports
