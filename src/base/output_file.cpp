#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/fail.hpp"
#include "base/host.hpp"

namespace warpsight {
namespace {

int rename_file(const std::string& from, const std::filesystem::path& to, bool replace) {
  if (!replace) {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS) return errno;
    if (access(to.c_str(), F_OK) == 0) return EEXIST;  // NFS lacks RENAME_NOREPLACE.
  }
  return std::rename(from.c_str(), to.c_str()) == 0 ? 0 : errno;
}

}  // namespace

OutputFile::OutputFile(int descriptor, const char* name)
    : path_(name), file_(fcntl(descriptor, F_DUPFD_CLOEXEC, 3)) {}

OutputFile OutputFile::standard_output() { return {STDOUT_FILENO, "standard output"}; }
OutputFile OutputFile::standard_error() { return {STDERR_FILENO, "standard error"}; }

OutputFile::OutputFile(std::filesystem::path path, bool replace)
    : path_(std::move(path)), replace_(replace) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path_, ignored);
  if (is_directory(status)) check(EISDIR);
  if (is_character_file(status) || is_fifo(status)) {
    file_ = FileDescriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (exists(status) && !replace) check(EEXIST);
    if (exists(status)) path_ = std::filesystem::canonical(path_);  // A link stays a link.
    partial_.emplace(fmt::format("{}.{:08x}.part", path_.string(), random_token() & 0xffffffff));
    file_ = FileDescriptor(
        open(partial_->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  }
  if (!file_) check(errno);
}

OutputFile::OutputFile(const std::filesystem::path& path, bool replace, PackedAsNamed)
    : OutputFile(path, replace) {
  if (Packer::is_asked_by(path)) packer_.emplace(path, file_.get());
}

void OutputFile::compress() {
  if (!packer_) packer_.emplace(path_.string() + ".gz", file_.get());
}

void OutputFile::check(int problem) const {
  if (problem == EEXIST) {
    fail(ErrorKind::io, "{} already exists. Choose another name, or pass --force to replace it.",
         path_.string());
  }
  if (problem != 0) {
    fail(ErrorKind::io, "cannot write {}: {}. Choose another place.", path_.string(),
         errno_text(problem));
  }
}

void OutputFile::put(std::string_view bytes) {
  check(packer_ ? packer_->write(bytes) : write_all(file_.get(), bytes));
}

void OutputFile::flush() {
  put(buffer_);
  buffer_.clear();
}

void OutputFile::write(std::string_view bytes) {
  constexpr std::size_t block = 1U << 18U;
  if (memory_ != nullptr || buffer_.size() + bytes.size() < block) {
    buffer_ += bytes;
    return;
  }
  flush();
  put(bytes);
}

void OutputFile::commit() {
  if (memory_ != nullptr) return memory_->swap(buffer_);
  flush();
  if (packer_) check(packer_->finish());
  if (!partial_) return;
  if (close(file_.release()) != 0) check(errno);
  check(rename_file(partial_->path(), path_, replace_));
  partial_.reset();
}

std::optional<std::size_t> OutputFile::columns() const {
  winsize size{};
  if (ioctl(file_.get(), TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

bool OutputFile::wants_colour() const {
  return isatty(file_.get()) != 0 && !environment_value("NO_COLOR") &&
         environment_value("TERM") != "dumb";
}

}  // namespace warpsight
