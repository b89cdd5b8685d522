#include "launch/node_folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <memory>
#include <vector>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/units.hpp"

namespace warpsight::launch {
namespace {

namespace fs = std::filesystem;

// Root acts in folders that users can change meanwhile, so all goes through one descriptor.
class OpenCapture {
 public:
  explicit OpenCapture(const fs::path& path)
      : folder_(fdopendir(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)),
                closedir) {}

  [[nodiscard]] int descriptor() const { return dirfd(folder_.get()); }
  [[nodiscard]] bool is_ours_to_prune() const {
    struct stat status{};
    return folder_ && fstatat(descriptor(), node_mark, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode) && (geteuid() == 0 || status.st_uid == geteuid());
  }
  template <class Visit>
  void for_each_name(const Visit& visit) const {
    while (const dirent* entry = readdir(folder_.get())) {
      if (std::string_view(entry->d_name) != "..") visit(entry->d_name);
    }
  }

 private:
  std::unique_ptr<DIR, int (*)(DIR*)> folder_;
};

struct StoredCapture {
  std::int64_t written = 0;
  std::uint64_t bytes = 0;
  fs::path path;
};

std::vector<StoredCapture> oldest_first(const fs::path& folder) {
  std::vector<StoredCapture> captures;
  for (const fs::path& path : folders_of_node(folder)) {
    const OpenCapture capture(path);
    if (!capture.is_ours_to_prune()) continue;
    StoredCapture& stored = captures.emplace_back(StoredCapture{.path = path});
    capture.for_each_name([&](const char* name) {
      struct stat status{};
      if (fstatat(capture.descriptor(), name, &status, AT_SYMLINK_NOFOLLOW) != 0) return;
      stored.bytes += static_cast<std::uint64_t>(status.st_blocks) * 512;
      stored.written = std::max<std::int64_t>(
          stored.written, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
    });
  }
  std::ranges::sort(captures, {}, &StoredCapture::written);
  return captures;
}

}  // namespace

FolderCaps FolderCaps::from_environment() {
  constexpr const char* size_variable = "WARPSIGHT_NODE_SIZE";
  constexpr const char* age_variable = "WARPSIGHT_NODE_AGE";
  FolderCaps caps;
  if (const auto size = environment_value(size_variable))
    caps.bytes = parse_bytes(*size, size_variable);
  if (const auto age = environment_value(age_variable))
    caps.age = parse_duration(*age, age_variable);
  return caps;
}

std::vector<fs::path> folders_of_node(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::error_code problem;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              problem);
       !problem && entry != end(entry); entry.increment(problem)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
    folders.push_back(entry->path());
    // A pod's is root's, so no user can put a link in its place.
    if (entry.depth() > 0 || status.st_uid != 0 || entry->path().extension() == ".warpsight")
      entry.disable_recursion_pending();
  }
  return folders;
}

FileDescriptor hold_node_capture(const fs::path& capture) {
  FileDescriptor mark(open((capture / node_mark).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644));
  struct stat status{};
  if (!mark || flock(mark.get(), LOCK_SH) != 0 || fstat(mark.get(), &status) != 0 ||
      status.st_nlink == 0)
    fail(ErrorKind::io, "cannot lock {}: {}.", capture.string(), errno_text(errno));
  return mark;
}

bool delete_node_capture(const fs::path& capture) {
  const OpenCapture opened(capture);
  if (!opened.is_ours_to_prune()) return false;
  const FileDescriptor mark(
      openat(opened.descriptor(), node_mark, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!mark || flock(mark.get(), LOCK_EX | LOCK_NB) != 0) return false;
  opened.for_each_name([&](const char* name) {
    if (std::string_view(name) != node_mark) unlinkat(opened.descriptor(), name, 0);
  });
  // The mark goes last, so that a deletion that is cut short is taken up again.
  unlinkat(opened.descriptor(), node_mark, 0);
  rmdir(capture.c_str());
  return true;
}

Pruned prune(const fs::path& folder, const FolderCaps& caps) {
  if (access((folder / ".").c_str(), R_OK) != 0) {
    fail(ErrorKind::io, "cannot read {}: {}. Name the folder that WARPSIGHT_NODE does.",
         folder.string(), errno_text(errno));
  }
  const std::vector<StoredCapture> captures = oldest_first(folder);
  Pruned pruned;
  for (const StoredCapture& capture : captures) pruned.bytes_left += capture.bytes;
  for (const StoredCapture& capture : captures) {
    if (pruned.bytes_left <= caps.bytes && now_ns() - capture.written <= caps.age.count()) break;
    if (!delete_node_capture(capture.path)) continue;
    ++pruned.captures;
    pruned.bytes += capture.bytes;
    pruned.bytes_left -= capture.bytes;
  }
  return pruned;
}

}  // namespace warpsight::launch
