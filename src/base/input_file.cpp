#include "base/input_file.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>

#include "base/fail.hpp"

namespace warpsight {

InputFile::InputFile(gzFile_s* file) : file_(file, gzclose) {}

InputFile::InputFile(const std::filesystem::path& path) : InputFile(gzopen(path.c_str(), "rbe")) {
  if (!file_) {
    fail(ErrorKind::io, "cannot read {}: {}. Check the path and its permissions.", path.string(),
         errno_text(errno));
  }
}

InputFile InputFile::standard_input() {
  InputFile input(gzdopen(dup(STDIN_FILENO), "rb"));
  if (!input.file_) fail(ErrorKind::io, "standard input is closed. Name a file instead.");
  return input;
}

void InputFile::read(std::size_t count, std::string& bytes) {
  constexpr std::size_t step = 1U << 20U;
  bytes.clear();
  while (bytes.size() < count) {
    const std::size_t before = bytes.size();
    const std::size_t wanted = std::min(step, count - before);
    bytes.resize(before + wanted);
    const int got = gzread(file_.get(), bytes.data() + before, static_cast<unsigned>(wanted));
    bytes.resize(before + static_cast<std::size_t>(std::max(got, 0)));
    if (bytes.size() < before + wanted) return;
  }
}

void InputFile::skip(std::uint64_t count) {
  gzseek(file_.get(), static_cast<z_off_t>(count), SEEK_CUR);
}

std::uint64_t InputFile::offset() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

bool InputFile::gzipped() const { return gzdirect(file_.get()) == 0; }

bool InputFile::failed() const {
  int code = Z_OK;
  gzerror(file_.get(), &code);
  return code != Z_OK;
}

}  // namespace warpsight
