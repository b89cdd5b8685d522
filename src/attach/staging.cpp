#include "attach/staging.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "capture/capture_format.hpp"
#include "model/settings.hpp"

namespace warpsight::attach {
namespace {

namespace fs = std::filesystem;

fs::path path_of(const FileDescriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

}  // namespace

bool shares_files(std::uint32_t pid, std::initializer_list<fs::path> paths) {
  struct stat process{};
  return stat(fmt::format("/proc/{}", pid).c_str(), &process) == 0 && process.st_uid == geteuid() &&
         std::ranges::all_of(paths, [&](const fs::path& path) {
           std::error_code absent;
           return equivalent(path, fmt::format("/proc/{}/root{}", pid, path.string()), absent);
         });
}

// The job may write to the capture's folder. Nobody else can find that, since its name is random
// and the folder above it cannot be listed. Links are never followed, or the job could choose
// where we write.
Staging::Staging(std::uint32_t pid, const fs::path& recorder)
    : capture_(fmt::format("{:016x}", random_token())) {
  const std::string name = fmt::format("warpsight-{:016x}", random_token());
  for (const char* folder : {"/tmp", "/dev/shm"}) {
    parent_ = FileDescriptor(open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC));
    for (const fs::path& part : fs::path(folder).relative_path())
      parent_ = FileDescriptor(
          openat(parent_.get(), part.c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW | O_DIRECTORY));
    if (mkdirat(parent_.get(), name.c_str(), 0700) != 0) continue;
    own_ = FileDescriptor(
        openat(parent_.get(), name.c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW | O_DIRECTORY));
    inside_ = fs::path(folder) / name;
    break;
  }
  struct stat status{};
  if (fstat(own_.get(), &status) != 0 || status.st_uid != geteuid()) {
    fail(
        ErrorKind::io,
        "Process {} has neither a /tmp nor a /dev/shm that can be written to. Mount one, or attach "
        "from within its container.",
        pid);
  }
  outside_ = path_of(own_);
  std::error_code problem;
  const auto allow = [&](const fs::path& path, unsigned mode) {
    if (!problem) permissions(path, static_cast<fs::perms>(mode), problem);
  };
  copy_file(recorder, outside_ / model::recorder_file_name, problem);
  allow(outside_ / model::recorder_file_name, 0555);
  if (!problem) create_directory(capture(), problem);
  allow(capture(), 01777);
  allow(outside_, 0711);
  if (!problem) return;
  remove();
  fail(ErrorKind::io, "cannot write to {} of process {}: {}. Make room there.", inside_.string(),
       pid, problem.message());
}

void Staging::remove() const {
  std::error_code ignored;
  remove_all(capture(), ignored);
  fs::remove(outside_ / model::recorder_file_name, ignored);
  unlinkat(parent_.get(), inside_.filename().c_str(), AT_REMOVEDIR);
}

fs::path Staging::recorder_inside() const { return inside_ / model::recorder_file_name; }

void Staging::fetch(const fs::path& destination) const {
  for (const fs::path& path :
       glob_paths(capture() / fmt::format("*{}", capture::segment_extension))) {
    const FileDescriptor segment(open(path.c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW));
    struct stat status{};
    if (fstat(segment.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1)
      continue;
    std::error_code problem;
    copy_file(path_of(segment), destination / path.filename(), problem);
    if (!problem)
      permissions(destination / path.filename(), fs::perms::owner_read | fs::perms::owner_write,
                  problem);
    if (problem)
      fail(ErrorKind::io, "cannot copy the capture to {}: {}. Choose another folder.",
           destination.string(), problem.message());
  }
}

}  // namespace warpsight::attach
