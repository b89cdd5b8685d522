#pragma once

#include <filesystem>
#include <optional>

#include "base/files.hpp"
#include "trace/batch_codec.hpp"
#include "trace/capture_format.hpp"

namespace warpsight::trace {

/// False if something has that name. Throws Error where it cannot be made.
bool create_capture_folder(const std::filesystem::path& folder);

/// The calling process, with its recording beginning now.
Process this_process();

/// Appends one process's events to a capture folder. Each batch goes to the kernel in one write, so
/// it outlives the process. A batch that the disk refuses is counted, and later ones are tried.
class CaptureWriter {
 public:
  /// Throws Error if it cannot create its first segment.
  CaptureWriter(std::filesystem::path folder, const Process& process, const Dictionary& dictionary);

  void write(const Batch& batch);
  /// Adds the end mark, without which a reader calls the recording cut short.
  void finish(std::int64_t time);
  /// The errno of the latest write that failed, or 0.
  [[nodiscard]] int last_problem() const { return static_cast<int>(losses_.last_errno); }

 private:
  void open_segment();
  [[nodiscard]] int append(ChunkHeader header, std::string_view payload);
  void count_loss(const Batch& batch, int problem);

  std::filesystem::path folder_;
  SegmentHeader header_;
  const Dictionary* dictionary_;
  FileDescriptor file_;
  std::optional<BatchEncoder> encoder_;
  std::uint64_t file_bytes_ = 0;
  std::uint64_t sequence_ = 0;
  WriteLosses losses_;
};

}  // namespace warpsight::trace
