#include "capture/build_mark.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/files.hpp"

namespace warpsight::capture {
namespace {

std::string stored_build_id(int file) {
  const auto read = [file](void* into, std::size_t size, std::uint64_t offset) {
    return pread(file, into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  };
  Elf64_Ehdr header{};
  if (!read(&header, sizeof header, 0)) return {};
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read(&segment, sizeof segment, header.e_phoff + index * sizeof segment)) break;
    if (segment.p_type != PT_NOTE) continue;
    std::string notes(std::min<std::size_t>(segment.p_filesz, 64 << 10), '\0');
    if (!read(notes.data(), notes.size(), segment.p_offset)) break;
    if (const std::string_view id = build_id_in(notes); !id.empty()) return std::string(id);
  }
  return {};
}

}  // namespace

std::string_view build_id_in(std::string_view notes) {
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t content = sizeof note + padded(note.n_namesz);
    if (content + padded(note.n_descsz) > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        notes.substr(sizeof note, 3) == "GNU") {
      return notes.substr(content, note.n_descsz);
    }
    notes.remove_prefix(content + padded(note.n_descsz));
  }
  return {};
}

std::string build_mark(std::string_view build_id, const std::filesystem::path& file) {
  if (!build_id.empty()) {
    std::string mark = "build ";
    for (const unsigned char byte : build_id) mark += fmt::format("{:02x}", byte);
    return mark;
  }
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "deleted build";
  return fmt::format("build of {} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

bool is_build(const std::filesystem::path& file, std::string_view mark) {
  std::error_code ignored;
  if (!is_regular_file(file, ignored)) return false;
  const FileDescriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return opened && build_mark(stored_build_id(opened.get()), file) == mark;
}

}  // namespace warpsight::capture
