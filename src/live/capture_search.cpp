#include "live/capture_search.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "launch/node_folder.hpp"
#include "model/settings.hpp"

namespace warpsight::live {
namespace {

namespace fs = std::filesystem;

bool is_own(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

// `run` names the capture in its program's environment, which is gone when the program is.
fs::path capture_of(const fs::path& process) {
  if (!is_own(process)) return {};
  const std::string prefix = std::string(model::capture_variable) + "=";
  std::ifstream environment(process / "environ");
  for (std::string entry; std::getline(environment, entry, '\0');) {
    if (!entry.starts_with(prefix)) continue;
    std::error_code ignored;
    const fs::path capture = fs::canonical(entry.substr(prefix.size()), ignored);
    return is_own(capture) ? capture : fs::path();
  }
  return {};
}

template <class Visit>
void for_each_entry(const fs::path& folder, const Visit& visit) {
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != end(entry);
       entry.increment(problem))
    visit(*entry);
}

}  // namespace

CaptureSearch::CaptureSearch(const std::vector<fs::path>& named) {
  for (const fs::path& folder : named) {
    std::error_code problem;
    const fs::directory_iterator readable(folder, problem);
    if (problem) {
      fail(ErrorKind::io,
           "cannot follow {}: {}. Name a capture, or a folder that captures are made in.",
           folder.string(), problem.message());
    }
    named_.push_back(fs::canonical(folder));
  }
}

void CaptureSearch::add_running(std::map<fs::path, Origin>& found) {
  std::map<int, Candidate> alive;
  for_each_entry("/proc", [&](const fs::directory_entry& entry) {
    const auto pid = parse_integer<int>(entry.path().filename().native());
    if (!pid) return;
    Candidate& candidate = alive[*pid] = by_pid_[*pid];
    // A second look, since the first may have come between its fork and its exec.
    if (candidate.capture.empty() && candidate.looks++ < 2)
      candidate.capture = capture_of(entry.path());
    if (!candidate.capture.empty()) found.try_emplace(candidate.capture, Origin::running);
  });
  by_pid_ = std::move(alive);
}

std::map<fs::path, CaptureSearch::Origin> CaptureSearch::find() {
  std::map<fs::path, Origin> found;
  for (const fs::path& folder : named_) found[folder] = Origin::named;
  add_running(found);
  for (const fs::path& folder : named_) {
    for (const fs::path& inner : launch::folders_of_node(folder))
      found.try_emplace(inner, Origin::inside_named);
  }
  return found;
}

}  // namespace warpsight::live
