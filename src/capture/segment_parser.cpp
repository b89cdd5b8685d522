#include "capture/segment_parser.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace warpsight::capture {

std::optional<SegmentHeader> SegmentParser::header() {
  std::string bytes;
  file_->read(0, segment_header_bytes, bytes);
  if (!bytes.starts_with(segment_magic)) return std::nullopt;
  if (const auto version = version_of(bytes); version > format_version) {
    fail(ErrorKind::bad_input,
         "{} claims capture format {}, but this release reads up to {}. Upgrade Warpsight.",
         path_.string(), *version, format_version);
  }
  auto decoded = decode_segment_header(bytes);
  if (!decoded) throw Malformed("its header is cut or fails its checksum");
  return decoded;
}

std::optional<WriteLosses> SegmentParser::losses() {
  std::string bytes;
  file_->read(segment_header_bytes, write_losses_bytes, bytes);
  return decode_write_losses(bytes);
}

bool SegmentParser::read_chunk_header() {
  if (!file_->read(offset_, chunk_header_bytes, payload_)) return false;
  const auto chunk = decode_chunk_header(payload_);
  if (!chunk) throw Malformed("a chunk's header fails its checksum");
  if (chunk->sequence != chunks_passed_ || chunk->payload_bytes > max_chunk_bytes)
    throw Malformed("a chunk is missing");
  chunk_ = *chunk;
  if (chunk_.kind == ChunkKind::end)
    chunk_.earliest = std::clamp<std::int64_t>(chunk_.earliest, 0, model::end_of_time / 2);
  return true;
}

void SegmentParser::pass_chunk() {
  offset_ += chunk_header_bytes + chunk_.payload_bytes;
  ++chunks_passed_;
}

std::optional<ChunkHeader> SegmentParser::skip_chunk() {
  if (!read_chunk_header()) return std::nullopt;
  const std::uint64_t last_byte = offset_ + chunk_header_bytes + chunk_.payload_bytes - 1;
  if (chunk_.payload_bytes > 0 && !file_->read(last_byte, 1, payload_)) return std::nullopt;
  pass_chunk();
  return chunk_;
}

std::optional<ChunkHeader> SegmentParser::peek_chunk() {
  if (!read_chunk_header() ||
      !file_->read(offset_ + chunk_header_bytes, chunk_.payload_bytes, payload_))
    return std::nullopt;
  if (checksum(payload_) != chunk_.payload_checksum) throw Malformed("a chunk fails its checksum");
  return chunk_;
}

bool SegmentParser::take_chunk(model::Dictionary& dictionary, bool wants_summary,
                               model::Batch& batch) {
  pass_chunk();
  const bool summary = chunk_.kind == ChunkKind::summary;
  if (chunk_.kind == ChunkKind::events || summary) {
    if (!decoder_) decoder_.emplace(dictionary);
    decoder_->decode(payload_, batch);  // Later chunks need even an unwanted summary's names.
    if (!summary || wants_summary) return true;
  }
  batch.clear();
  return false;
}

}  // namespace warpsight::capture
