#include "base/packer.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>

#include "base/bzip2_streams.hpp"
#include "base/text.hpp"

namespace warpsight {
namespace {

auto filter_for(const std::filesystem::path& name) -> int (*)(archive*) {
  const std::string extension = lower_case(name.extension().string());
  if (extension == ".gz") return archive_write_add_filter_gzip;
  if (extension == ".zst") return archive_write_add_filter_zstd;
  if (extension == ".xz") return archive_write_add_filter_xz;
  return extension == ".bz2" ? archive_write_add_filter_bzip2 : nullptr;
}

}  // namespace

bool Packer::is_asked_by(const std::filesystem::path& name) { return filter_for(name) != nullptr; }

Packer::Packer(const std::filesystem::path& name, int descriptor)
    : archive_(archive_write_new(), archive_write_free) {
  archive* const writer = archive_.get();
  filter_for(name)(writer);
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_fd(writer, descriptor);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_header(writer, entry.get());  // If any of these fails, so does what follows.
}

int Packer::problem() const {
  const int number = archive_errno(archive_.get());
  return number > 0 ? number : EIO;
}

int Packer::write(std::string_view bytes) {
  return archive_write_data(archive_.get(), bytes.data(), bytes.size()) < 0 ? problem() : 0;
}

int Packer::finish() { return archive_write_close(archive_.get()) != ARCHIVE_OK ? problem() : 0; }

}  // namespace warpsight
