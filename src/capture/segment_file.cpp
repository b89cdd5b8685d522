#include "capture/segment_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

namespace warpsight::capture {
namespace {

std::pair<dev_t, ino_t> file_identity(const FileDescriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return {status.st_dev, status.st_ino};
}

}  // namespace

SegmentFile& SegmentFile::operator=(SegmentFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(file_, other.file_);
  std::swap(identity_, other.identity_);
  return *this;
}

int SegmentFile::create(const std::filesystem::path& path) {
  path_ = path;
  file_ = FileDescriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_) return errno;
  identity_ = file_identity(file_);
  return 0;
}

int SegmentFile::rename(const std::filesystem::path& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) return errno;
  path_ = path;
  return 0;
}

// A program that copies its capture can get the same number for the same file, but only to read.
void SegmentFile::disown_if_reused() {
  if (!file_) return;
  if (file_identity(file_) != identity_ || (fcntl(file_.get(), F_GETFL) & O_ACCMODE) != O_WRONLY)
    file_.release();
}

int SegmentFile::hold() {
  disown_if_reused();
  if (!file_) {
    FileDescriptor again(open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (!again) return -1;
    if (file_identity(again) != identity_) {
      errno = ESTALE;
      return -1;
    }
    file_ = std::move(again);
    lseek(file_.get(), 0, SEEK_END);
  }
  // A POSIX lock, since forked children must not inherit it. Closing any descriptor of the file in
  // the same table drops it, so it is taken again each time.
  const struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(file_.get(), F_SETLK, &lock);
  return file_.get();
}

}  // namespace warpsight::capture
