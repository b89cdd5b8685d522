#include "base/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/host.hpp"

namespace warpsight {

ScratchFile::ScratchFile(bool named)
    : path_(environment_value("TMPDIR").value_or("/tmp") + "/warpsight-XXXXXX"),
      file_(mkostemp(path_.data(), O_CLOEXEC)),
      named_(named) {
  if (!file_) check(errno);
  if (!named_) unlink(path_.c_str());
}

ScratchFile::~ScratchFile() {
  if (named_) unlink(path_.c_str());
}

void ScratchFile::check(int problem) const {
  if (problem == 0) return;
  fail(ErrorKind::io, "cannot use the scratch file {}: {}. Set TMPDIR to a folder with room.",
       path_, errno_text(problem));
}

std::uint64_t ScratchFile::append(const void* bytes, std::size_t size) {
  check(write_all(file_.get(), {static_cast<const char*>(bytes), size}));
  return std::exchange(size_, size_ + size);
}

void ScratchFile::read(std::uint64_t offset, void* bytes, std::size_t size) const {
  const ssize_t got = pread(file_.get(), bytes, size, static_cast<off_t>(offset));
  if (got != static_cast<ssize_t>(size)) check(got < 0 ? errno : EIO);
}

}  // namespace warpsight
