// The one parser of a segment's framing, for scanning, reading and following.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "capture/batch_codec.hpp"
#include "capture/capture_format.hpp"
#include "capture/segment_bytes.hpp"

namespace warpsight::capture {

/// Ask for a stored file's parts in the order in which they are declared here. A growing file's can
/// be asked for at any time, and a chunk that was not whole, or seemed damaged, can be tried again.
class SegmentParser {
 public:
  SegmentParser(std::filesystem::path path, std::unique_ptr<SegmentBytes> file)
      : path_(std::move(path)), file_(std::move(file)) {}

  /// Empty if the file is no segment. Throws Malformed if the header is damaged, and Error if it is
  /// of a later format.
  std::optional<SegmentHeader> header();
  /// Empty if they are damaged.
  std::optional<WriteLosses> losses();

  /// Passes the next chunk without reading its payload. Empty if it is not whole. Throws Malformed.
  std::optional<ChunkHeader> skip_chunk();
  /// Reads the next chunk and stays before it. Empty if it is not whole. Throws Malformed.
  std::optional<ChunkHeader> peek_chunk();
  /// Passes the chunk that `peek_chunk` found, and returns whether `batch` has its events. A
  /// summary is wanted only by a reader that lacks the segments before it. Throws Malformed.
  bool take_chunk(model::Dictionary& dictionary, bool wants_summary, model::Batch& batch);

  [[nodiscard]] std::uint64_t chunks_passed() const { return chunks_passed_; }
  [[nodiscard]] bool has_writer() const { return file_->has_writer(); }
  /// The errno that kept the latest call from opening the file, or 0.
  [[nodiscard]] int problem() const { return file_->problem(); }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  bool read_chunk_header();
  void pass_chunk();

  std::filesystem::path path_;
  std::unique_ptr<SegmentBytes> file_;
  std::optional<BatchDecoder> decoder_;
  std::uint64_t offset_ = segment_header_bytes + write_losses_bytes;
  std::uint64_t chunks_passed_ = 0;
  ChunkHeader chunk_;
  std::string payload_;
};

}  // namespace warpsight::capture
