#include "binary/bytes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/fail.hpp"

namespace warpsight::binary {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t max_read_bytes = 256U << 20U;

[[noreturn]] void cannot_read(int problem) {
  throw Unreadable(
      fmt::format("cannot read it: {}. Check the path and its permissions.", errno_text(problem)));
}

}  // namespace

Bytes Bytes::part(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > size_ - offset) corrupt("a size or offset points outside it");
  Bytes inner = *this;
  inner.offset_ += offset;
  inner.size_ = count;
  return inner;
}

std::string Bytes::read(std::uint64_t offset, std::uint64_t count) const {
  const Bytes wanted = part(offset, count);
  if (count > max_read_bytes) corrupt("a table or image in it is over the limit of 256 MiB");
  std::string bytes(count, '\0');
  storage_->read(wanted.offset_, bytes.data(), bytes.size());
  return bytes;
}

std::string Bytes::read_up_to(std::uint64_t offset, std::uint64_t count) const {
  return offset >= size_ ? "" : read(offset, std::min(count, size_ - offset));
}

FileStorage::FileStorage(const std::filesystem::path& path,
                         std::function<void(std::size_t)> on_read)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), on_read_(std::move(on_read)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) cannot_read(errno);
  if (!S_ISREG(status.st_mode))
    throw Unreadable("it is a pipe or a device. Name a file or a folder.");
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void FileStorage::read(std::uint64_t offset, char* into, std::size_t count) {
  on_read_(count);
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        pread(file_.get(), into + done, count - done, static_cast<off_t>(offset + done));
    if (got == 0) corrupt("it shrank while it was being read");
    if (got < 0 && errno != EINTR) cannot_read(errno);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

}  // namespace warpsight::binary
