#include "capture/segment_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/files.hpp"

namespace warpsight::capture {
namespace {

void scan_chunks(InputFile& file, Segment& segment) {
  std::string bytes;
  while (!segment.end_time) {
    file.read(chunk_header_bytes, bytes);
    if (bytes.size() < chunk_header_bytes) return;
    const auto chunk = decode_chunk_header(bytes);
    if (!chunk || chunk->sequence != segment.chunks || chunk->payload_bytes > max_chunk_bytes) {
      segment.damage = chunk ? "a chunk is missing" : "a chunk's header fails its checksum";
      return;
    }
    if (chunk->payload_bytes > 0) {
      file.skip(chunk->payload_bytes - 1);
      file.read(1, bytes);
      if (bytes.empty()) return;
    }
    if (chunk->kind == ChunkKind::summary) segment.has_summary = true;
    if (chunk->kind == ChunkKind::end) {
      segment.end_time = std::clamp<std::int64_t>(chunk->earliest, 0, model::end_of_time / 2);
    }
    if (segment.chunks++ % Segment::chunks_per_mark == 0) {
      segment.earliest_from.push_back(model::end_of_time);
    }
    segment.earliest_from.back() = std::min(segment.earliest_from.back(), chunk->earliest);
  }
}

}  // namespace

bool has_writer(const FileDescriptor& segment) {
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return segment && fcntl(segment.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::int64_t Segment::earliest_after(std::uint64_t chunks_read) const {
  return chunks_read < chunks ? earliest_from[chunks_read / chunks_per_mark] : model::end_of_time;
}

std::optional<Segment> scan_segment(const std::filesystem::path& path) {
  InputFile file(path);
  std::string bytes;
  file.read(segment_header_bytes, bytes);
  if (!bytes.starts_with(segment_magic)) return std::nullopt;
  if (const auto version = version_of(bytes); version > format_version) {
    fail(ErrorKind::bad_input,
         "{} claims capture format {}, but this release reads up to {}. Upgrade Warpsight.",
         path.string(), *version, format_version);
  }
  const auto header = decode_segment_header(bytes);
  if (!header) throw Malformed("its header is cut or fails its checksum");
  // Asked first: a process that ends during the scan must not look as if it had been killed.
  Segment segment{
      .path = path,
      .header = *header,
      .being_written = has_writer(FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)))};
  file.read(write_losses_bytes, bytes);
  segment.losses = decode_write_losses(bytes);
  scan_chunks(file, segment);
  auto& marks = segment.earliest_from;
  for (std::size_t mark = marks.size(); mark-- > 1;) {
    marks[mark - 1] = std::min(marks[mark - 1], marks[mark]);
  }
  return segment;
}

SegmentReader::SegmentReader(const Segment& segment, model::Dictionary& dictionary,
                             bool wants_summary)
    : file_(segment.path), decoder_(dictionary), wants_summary_(wants_summary) {
  file_.read(segment_header_bytes + write_losses_bytes, bytes_);
}

void SegmentReader::read_chunk(model::Batch& batch) {
  file_.read(chunk_header_bytes, bytes_);
  const auto chunk = decode_chunk_header(bytes_);
  if (!chunk) throw Malformed("it changed while it was being read");
  file_.read(chunk->payload_bytes, bytes_);
  if (checksum(bytes_) != chunk->payload_checksum) throw Malformed("a chunk fails its checksum");
  batch.clear();
  const bool summary = chunk->kind == ChunkKind::summary;
  if (chunk->kind == ChunkKind::events || summary) decoder_.decode(bytes_, batch);
  if (summary && !wants_summary_) batch.clear();  // Later chunks still need its names.
  ++chunks_read_;
}

}  // namespace warpsight::capture
