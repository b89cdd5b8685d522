#include "model/code.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.hpp"

namespace warpsight::model {

std::optional<std::string> read_source(const std::filesystem::path& path) {
  // A capture can name any path, and opening a device or a pipe could block or have effects.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      static_cast<std::uint64_t>(status.st_size) > max_source_bytes) {
    return std::nullopt;
  }
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(status.st_size, '\0');
  if (!file || pread(file.get(), text.data(), text.size(), 0) != status.st_size)
    return std::nullopt;
  return text;
}

std::uint64_t source_hash(std::string_view text) {
  std::string plain(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
  std::erase(plain, '\r');
  return plain.size() << 32U |
         crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size());
}

}  // namespace warpsight::model
