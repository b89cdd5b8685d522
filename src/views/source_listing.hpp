// The user's files, with the report's figures beside their lines.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "findings/assessment.hpp"
#include "resolve/places.hpp"

namespace warpsight::views {

struct ListedLine {
  std::string text;
  std::uint64_t gpu_time = 0;
  /// The budget's time in which the GPU did not compute.
  std::uint64_t lost_time = 0;
  std::uint64_t bytes_at_peak = 0;
  std::vector<std::string> advice;
};

struct ListedFile {
  std::string path;
  /// Those with a figure, and a few around each.
  std::map<std::uint32_t, ListedLine> lines;
};

/// The costliest files first. A file that has changed since the run is left out.
std::vector<ListedFile> list_sources(const findings::Assessment& report,
                                     const resolve::Places& places);
std::string sources_html(const std::vector<ListedFile>& files, std::size_t most_lines);

}  // namespace warpsight::views
