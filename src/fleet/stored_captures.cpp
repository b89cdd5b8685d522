#include "fleet/stored_captures.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/fail.hpp"

namespace warpsight::fleet {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<void(const StoredCapture&)>;

std::uint64_t fingerprint_of(const fs::path& file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return std::hash<std::string>()(fmt::format("{} {} {}.{}", file.filename().native(),
                                              status.st_size, status.st_ctim.tv_sec,
                                              status.st_ctim.tv_nsec));
}

void search(const fs::path& folder, int depth, const std::set<fs::path>& named,
            const Visit& visit) {
  constexpr int max_depth = 6;
  StoredCapture capture{folder};
  bool has_segments = false;
  bool has_folders = false;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != end(entry);
       entry.increment(problem)) {
    const fs::path& path = entry->path();
    std::error_code ignored;
    if (path.filename().native().starts_with('.')) continue;
    if (entry->is_directory(ignored) && !entry->is_symlink(ignored)) {
      has_folders = true;
      if (depth < max_depth && !named.contains(path)) search(path, depth + 1, named, visit);
    } else if (path.filename().native().find(".wsseg") != std::string::npos) {
      has_segments = true;
      capture.fingerprint += fingerprint_of(path);
    }
  }
  const bool is_gone = problem == std::errc::no_such_file_or_directory;
  if (has_segments || (problem && !is_gone) ||
      (!problem && !has_folders && folder.extension() == ".warpsight"))
    visit(capture);
}

}  // namespace

void for_each_capture(const std::vector<std::string>& folders, const Visit& visit) {
  std::set<fs::path> named;
  for (const std::string& folder : folders) {
    std::error_code problem;
    const fs::directory_iterator readable(folder, problem);
    if (problem) {
      fail(ErrorKind::io, "cannot read {}: {}. Name a capture, or a folder of captures.", folder,
           problem.message());
    }
    named.insert(fs::canonical(folder));
  }
  for (const fs::path& folder : named) search(folder, 0, named, visit);
}

}  // namespace warpsight::fleet
