#include "capture/segment_bytes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/input_file.hpp"

namespace warpsight::capture {
namespace {

bool is_locked(const FileDescriptor& file) {
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return file && fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

class StoredBytes : public SegmentBytes {
 public:
  explicit StoredBytes(const std::filesystem::path& path) : path_(path), file_(path) {}

  bool read(std::uint64_t offset, std::size_t size, std::string& bytes) override {
    if (offset > position_) file_.skip(offset - position_);
    file_.read(size, bytes);
    position_ = offset + bytes.size();
    return bytes.size() == size;
  }
  [[nodiscard]] bool has_writer() const override {
    return is_locked(FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC)));
  }

 private:
  std::filesystem::path path_;
  InputFile file_;
  std::uint64_t position_ = 0;
};

class GrowingBytes : public SegmentBytes {
 public:
  explicit GrowingBytes(FileDescriptor file) : file_(std::move(file)) {}

  bool read(std::uint64_t offset, std::size_t size, std::string& bytes) override {
    // The last byte first, so that a false size takes no memory.
    char last = 0;
    if (size == 0 || pread(file_.get(), &last, 1, static_cast<off_t>(offset + size - 1)) == 1) {
      bytes.resize(size);
      if (pread(file_.get(), bytes.data(), size, static_cast<off_t>(offset)) ==
          static_cast<ssize_t>(size))
        return true;
    }
    bytes.clear();
    return false;
  }
  [[nodiscard]] bool has_writer() const override { return is_locked(file_); }

 private:
  FileDescriptor file_;
};

}  // namespace

std::unique_ptr<SegmentBytes> open_stored(const std::filesystem::path& path) {
  return std::make_unique<StoredBytes>(path);
}

std::unique_ptr<SegmentBytes> open_growing(const std::filesystem::path& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  return file ? std::make_unique<GrowingBytes>(std::move(file)) : nullptr;
}

}  // namespace warpsight::capture
