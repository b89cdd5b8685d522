#include "capture/capture_follower.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "capture/segment_reader.hpp"

namespace warpsight::capture {
namespace {

// Only a kernel that runs for longer arrives later than this, and then only busy time is off.
constexpr std::int64_t follow_lag = 5'000'000'000;

// The folder may be another user's, so neither a link nor a pipe is followed.
FileDescriptor open_segment(const std::filesystem::path& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
}

bool read_at(const FileDescriptor& file, std::uint64_t offset, std::size_t size,
             std::string& bytes) {
  // The last byte first, so that a false size takes no memory.
  char last = 0;
  if (size > 0 && pread(file.get(), &last, 1, static_cast<off_t>(offset + size - 1)) != 1)
    return false;
  bytes.resize(size);
  return pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(size);
}

}  // namespace

class CaptureFollower::FollowedProcess {
 public:
  FollowedProcess(model::Process process, model::ReadContext& context)
      : process_(std::move(process)),
        dictionary_(&context.dictionary),
        id_(context.next_process()) {}

  /// Call it before the folder is listed: a writer opens its next segment before it lets one go.
  void check_writer() { abandoned_ = file_ && !has_writer(file_); }
  void add_segment(std::uint32_t index, const std::filesystem::path& path) {
    if (!index_ || index > *index_) later_.emplace(index, path);
  }
  [[nodiscard]] bool ended() const { return ended_; }

  /// Finds the next whole chunk, and gives its earliest time.
  std::optional<std::int64_t> peek() {
    for (;;) {
      if (file_ && read_at(file_, offset_, chunk_header_bytes, bytes_)) {
        chunk_ = decode_chunk_header(bytes_);
        if (chunk_ && chunk_->payload_bytes <= max_chunk_bytes &&
            read_at(file_, offset_ + chunk_header_bytes, chunk_->payload_bytes, bytes_) &&
            checksum(bytes_) == chunk_->payload_checksum) {
          const bool timeless =
              chunk_->earliest == model::end_of_time || chunk_->kind == ChunkKind::summary;
          return timeless ? 0 : chunk_->earliest;
        }
      }
      if (later_.empty()) break;
      open_next();
    }
    return std::nullopt;
  }

  /// Takes the chunk that `peek` found.
  void step(model::Batch& batch, model::Sink& sink) try {
    if (!std::exchange(begun_, true)) sink.begin_process(id_, process_);
    offset_ += chunk_header_bytes + chunk_->payload_bytes;
    if (chunk_->kind == ChunkKind::end) return finish(sink, chunk_->earliest);
    if (chunk_->kind != ChunkKind::events && chunk_->kind != ChunkKind::summary) return;
    decoder_->decode(bytes_, batch);
    if (chunk_->kind == ChunkKind::summary && has_events_) return;
    has_events_ = true;
    sink.consume(id_, batch);
    if (chunk_->earliest > follow_lag && chunk_->earliest != model::end_of_time)
      sink.settle(id_, chunk_->earliest - follow_lag);
  } catch (const Malformed& malformed) {
    end_.damage.push_back(fmt::format("a segment is damaged ({})", malformed.what()));
    finish(sink, std::nullopt);
  }

  /// Call it once there is nothing more to read.
  void end_if_abandoned(model::Sink& sink) {
    if (abandoned_ || !file_) finish(sink, std::nullopt);
  }

 private:
  void open_next() {
    const auto next = later_.extract(later_.begin());
    file_ = open_segment(next.mapped());
    // The next segment's summary stands for all before it, but only for a reader that has nothing.
    if (has_events_ && (!file_ || next.key() != *index_ + 1)) missed_segment_ = true;
    index_ = next.key();
    offset_ = segment_header_bytes + write_losses_bytes;
    decoder_.emplace(*dictionary_);
    abandoned_ = false;
  }

  void finish(model::Sink& sink, std::optional<std::int64_t> time) {
    if (time) end_.time = std::clamp<std::int64_t>(*time, 0, model::end_of_time / 2);
    if (!time) end_.state = model::ProcessEnd::State::cut_short;
    if (missed_segment_) end_.damage.emplace_back("a segment was deleted before it was read");
    if (begun_) sink.end_process(id_, end_);
    ended_ = true;
  }

  model::Process process_;
  model::Dictionary* dictionary_;
  model::ProcessId id_;
  std::map<std::uint32_t, std::filesystem::path> later_;
  std::optional<std::uint32_t> index_;
  FileDescriptor file_;
  std::uint64_t offset_ = 0;
  std::optional<BatchDecoder> decoder_;
  std::optional<ChunkHeader> chunk_;
  std::string bytes_;
  model::ProcessEnd end_;
  bool begun_ = false;
  bool has_events_ = false;
  bool missed_segment_ = false;
  bool abandoned_ = false;
  bool ended_ = false;
};

CaptureFollower::CaptureFollower(std::filesystem::path folder, std::optional<std::string> only_host,
                                 model::Dictionary& dictionary)
    : folder_(std::move(folder)), only_host_(std::move(only_host)), context_{dictionary} {}

CaptureFollower::~CaptureFollower() = default;

void CaptureFollower::find_segments() {
  std::error_code ignored;
  if (!is_directory(folder_, ignored))
    fail(ErrorKind::io, "{} was deleted or moved, so it is no longer followed.", folder_.string());
  const std::vector<std::filesystem::path> files = visible_files(folder_);
  std::string bytes;
  for (const std::filesystem::path& path : files) {
    if (seen_.contains(path)) continue;
    if (!read_at(open_segment(path), 0, segment_header_bytes, bytes)) continue;
    const auto header = decode_segment_header(bytes);
    if (!header || !bytes.starts_with(segment_magic) || version_of(bytes) > format_version)
      continue;
    if (only_host_ && header->process.host != *only_host_) continue;
    const auto [entry, added] = processes_.try_emplace(header->token);
    if (added) entry->second = std::make_unique<FollowedProcess>(header->process, context_);
    if (entry->second) entry->second->add_segment(header->index, path);
  }
  seen_ = {files.begin(), files.end()};
}

bool CaptureFollower::poll(model::Sink& sink, std::chrono::steady_clock::time_point deadline) {
  for (const auto& [token, process] : processes_) {
    if (process) process->check_writer();
  }
  find_segments();
  std::multimap<std::int64_t, std::unique_ptr<FollowedProcess>*> by_time;
  const auto queue = [&](std::unique_ptr<FollowedProcess>& process) {
    if (const auto time = process->ended() ? std::nullopt : process->peek()) {
      by_time.emplace(*time, &process);
      return;
    }
    if (!process->ended()) process->end_if_abandoned(sink);
    if (process->ended()) process.reset();
  };
  for (auto& [token, process] : processes_) {
    if (process) queue(process);
  }
  model::Batch batch;
  while (!by_time.empty()) {
    std::unique_ptr<FollowedProcess>& process = *by_time.extract(by_time.begin()).mapped();
    process->step(batch, sink);
    queue(process);
    if (std::chrono::steady_clock::now() > deadline) break;
  }
  return by_time.empty();
}

}  // namespace warpsight::capture
