#include "trace/capture_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "base/fail.hpp"
#include "base/host.hpp"

namespace warpsight::trace {
namespace {

std::string segment_name(const SegmentHeader& header) {
  std::string host = header.process.host;
  std::replace_if(
      host.begin(), host.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  return fmt::format("{}-{}-{:08x}-{:06}{}", host, header.process.pid, header.token & 0xffffffff,
                     header.index, segment_extension);
}

std::int64_t earliest_time(const Batch& batch) {
  std::int64_t earliest = end_of_time;
  for (const Kernel& kernel : batch.kernels) {
    if (kernel.timed()) earliest = std::min(earliest, kernel.start);
  }
  for (const MemoryChange& change : batch.memory) earliest = std::min(earliest, change.time);
  return earliest;
}

}  // namespace

bool create_capture_folder(const std::filesystem::path& folder) {
  // Private to its user: kernel and range names can say much about a model.
  if (mkdir(folder.c_str(), 0700) == 0) return true;
  if (errno == EEXIST) return false;
  fail(ErrorKind::io, "cannot create {}: {}. Name a place that you can write to.", folder.string(),
       errno_text(errno));
}

Process this_process() { return {host_name(), static_cast<std::uint32_t>(getpid()), now_ns()}; }

CaptureWriter::CaptureWriter(std::filesystem::path folder, const Process& process,
                             const Dictionary& dictionary)
    : folder_(std::move(folder)), header_{process, random_token()}, dictionary_(&dictionary) {
  open_segment();
}

void CaptureWriter::open_segment() {
  const std::filesystem::path path = folder_ / segment_name(header_);
  const std::string start = encode(header_) + encode(losses_);
  FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (const int problem = file ? write_all(file.get(), start) : errno; problem != 0) {
    fail(ErrorKind::io, "cannot write {}: {}. Choose another folder.", path.string(),
         errno_text(problem));
  }
  // The lock tells a reader that this process still lives. Forked children do not inherit it.
  const struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  fcntl(file.get(), F_SETLK, &lock);
  file_ = std::move(file);
  file_bytes_ = start.size();
  sequence_ = 0;
  encoder_.emplace(*dictionary_);
}

int CaptureWriter::append(ChunkHeader header, std::string_view payload) {
  header.payload_bytes = static_cast<std::uint32_t>(payload.size());
  header.payload_checksum = checksum(payload);
  header.sequence = sequence_;
  const std::string chunk = encode(header).append(payload);
  if (const int problem = write_all(file_.get(), chunk); problem != 0) {
    const auto whole_chunks = static_cast<off_t>(file_bytes_);
    std::ignore = ftruncate(file_.get(), whole_chunks);
    lseek(file_.get(), whole_chunks, SEEK_SET);
    return problem;
  }
  file_bytes_ += chunk.size();
  ++sequence_;
  return 0;
}

void CaptureWriter::count_loss(const Batch& batch, int problem) {
  losses_.kernels += batch.kernels.size();
  losses_.other_events += batch.size() - batch.kernels.size();
  for (const Note& note : batch.notes) {
    if (note.kind == NoteKind::dropped_kernels) losses_.kernels += note.value;
    if (note.kind == NoteKind::dropped_events) losses_.other_events += note.value;
  }
  losses_.last_errno = static_cast<std::uint32_t>(problem);
  const std::string bytes = encode(losses_);
  std::ignore = pwrite(file_.get(), bytes.data(), bytes.size(), segment_header_bytes);
}

void CaptureWriter::write(const Batch& batch) {
  if (batch.size() == 0) return;
  int problem = 0;
  try {
    problem = append({.kind = ChunkKind::events, .earliest = earliest_time(batch)},
                     encoder_->encode(batch));
  } catch (const std::exception&) {
    problem = ENOMEM;
  }
  if (problem == 0) return;
  encoder_->undo();
  count_loss(batch, problem);
}

void CaptureWriter::finish(std::int64_t time) {
  if (const int problem = append({.kind = ChunkKind::end, .earliest = time}, {}); problem != 0) {
    count_loss({}, problem);
  }
  file_ = {};
}

}  // namespace warpsight::trace
