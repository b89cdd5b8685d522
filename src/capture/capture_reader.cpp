#include "capture/capture_reader.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "capture/read_ahead.hpp"

namespace warpsight::capture {
namespace {

std::string damage_sentence(const std::filesystem::path& path, std::string_view damage) {
  return fmt::format("{} is damaged ({}); what follows the damage is missing",
                     path.filename().string(), damage);
}

// Reads the segments of one process in order, holding a file open only while it is needed.
class ProcessCursor {
 public:
  ProcessCursor(const std::map<std::uint32_t, Segment>& segments, model::ReadContext& context)
      : context_(&context), id_(context.next_process()) {
    for (auto later = segments.rbegin(); later != segments.rend(); ++later) {
      const std::int64_t after = rest_.empty() ? model::end_of_time : earliest();
      rest_.push_front({&later->second, after});
    }
    last_ = rest_.back().segment;
  }

  [[nodiscard]] model::ProcessId id() const { return id_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  [[nodiscard]] std::int64_t earliest() const {
    const auto& [segment, earliest_in_later] = rest_.front();
    return std::min(segment->earliest_after(reader_ ? reader_->chunks_read() : 0),
                    earliest_in_later);
  }

  void step(model::Batch& batch, model::Sink& sink) {
    const Segment& segment = *rest_.front().segment;
    if (!reader_) open(segment, sink);
    std::optional<std::string> damage = segment.damage;
    try {
      if (reader_ && reader_->chunks_read() < segment.chunks) {
        reader_->read_chunk(batch);
        sink.consume(id_, batch);
        if (reader_->chunks_read() < segment.chunks) return;
      }
    } catch (const Malformed& malformed) {
      damage = malformed.what();
    }
    if (damage) end_.damage.push_back(damage_sentence(segment.path, *damage));
    reader_.reset();
    rest_.pop_front();
    if (done()) close(batch, sink);
  }

 private:
  struct Pending {
    const Segment* segment;
    std::int64_t earliest_in_later;
  };

  void open(const Segment& segment, model::Sink& sink) {
    if (!std::exchange(begun_, true)) sink.begin_process(id_, segment.header.process);
    const bool first = !next_index_;
    try {
      reader_ = std::make_unique<SegmentReader>(segment, context_->dictionary, first);
    } catch (const Error&) {
      // A live recording has just moved its window past this segment.
      if (rest_.size() > 1 && !exists(segment.path)) return;
      throw;
    }
    if (segment.header.index != next_index_.value_or(0) && !(first && segment.has_summary)) {
      end_.damage.push_back(
          fmt::format("the segment before {} is missing", segment.path.filename().string()));
    }
    next_index_ = segment.header.index + 1;
  }

  void close(model::Batch& batch, model::Sink& sink) {
    if (!last_->losses) {
      end_.damage.push_back(fmt::format("the header of {} is damaged, so its losses are unknown",
                                        last_->path.filename().string()));
    } else if (last_->losses->last_errno != 0) {
      report_losses(*last_->losses, batch, sink);
    }
    end_.time = last_->end_time;
    if (!end_.time) {
      end_.state = last_->being_written ? model::ProcessEnd::State::running
                                        : model::ProcessEnd::State::cut_short;
    }
    sink.end_process(id_, end_);
  }

  void report_losses(const WriteLosses& losses, model::Batch& batch, model::Sink& sink) {
    const std::int64_t time = last_->header.process.origin;
    const model::NameId why = context_->dictionary.intern(
        fmt::format("writing the capture failed: {}. Record to a disk with more room",
                    errno_text(static_cast<int>(losses.last_errno))));
    batch.clear();
    batch.notes = {
        {time, model::NoteKind::gap, 0, why},
        {time, model::NoteKind::dropped_kernels, static_cast<std::int64_t>(losses.kernels)},
        {time, model::NoteKind::dropped_events, static_cast<std::int64_t>(losses.other_events)}};
    sink.consume(id_, batch);
  }

  model::ReadContext* context_;
  model::ProcessId id_;
  std::deque<Pending> rest_;
  const Segment* last_ = nullptr;
  std::unique_ptr<SegmentReader> reader_;
  std::optional<std::uint32_t> next_index_;
  bool begun_ = false;
  model::ProcessEnd end_;
};

void read_interleaved(std::vector<ProcessCursor>& cursors, model::Sink& sink) {
  std::multimap<std::int64_t, ProcessCursor*> by_time;
  for (ProcessCursor& cursor : cursors) by_time.emplace(cursor.earliest(), &cursor);
  model::Batch batch;
  while (!by_time.empty()) {
    ProcessCursor& cursor = *by_time.extract(by_time.begin()).mapped();
    cursor.step(batch, sink);
    if (cursor.done()) continue;
    by_time.emplace_hint(by_time.begin(), cursor.earliest(), &cursor);
    sink.settle(cursor.id(), by_time.begin()->first);
  }
}

}  // namespace

bool CaptureReader::add_file(const std::filesystem::path& path) {
  auto segment = scan_segment(path);
  if (!segment) return false;
  const SegmentHeader header = segment->header;
  const auto [kept, added] = hosts_[header.process.host][header.token].try_emplace(header.index);
  if (added || segment->chunks > kept->second.chunks) kept->second = std::move(*segment);
  return true;
}

bool CaptureReader::add(const std::filesystem::path& path) {
  bool found = false;
  std::vector<std::string> unreadable;
  const auto look_at = [&](const std::filesystem::path& file) {
    try {
      if (add_file(file)) {
        found = true;
      } else if (file.extension() == segment_extension) {
        throw Malformed("it does not start as a segment does");
      }
    } catch (const Malformed& malformed) {
      unreadable.push_back(damage_sentence(file, malformed.what()));
    } catch (const Error&) {
      if (exists(file)) throw;  // Otherwise a live recording has just deleted it.
    }
  };
  // A live process may move on to a new segment meanwhile, and would then seem to have died.
  std::set<std::filesystem::path> seen;
  for (int listing = 0; listing < 3; ++listing) {
    for (const auto& file : visible_files(path)) {
      if (seen.insert(file).second) look_at(file);
    }
  }
  if (!found && !unreadable.empty()) {
    fail(ErrorKind::bad_input, "{}. Copy the capture again, in binary mode.", unreadable.front());
  }
  unreadable_.insert(unreadable_.end(), unreadable.begin(), unreadable.end());
  return found;
}

bool CaptureReader::is_live() const {
  for (const auto& [host, processes] : hosts_) {
    for (const auto& [token, segments] : processes) {
      const Segment& last = segments.rbegin()->second;
      if (!last.end_time && (last.being_written || host != host_name())) return true;
    }
  }
  return false;
}

void CaptureReader::read(model::ReadContext& context, model::Sink& sink) const {
  const auto read_hosts = [&](model::Sink& queue) {
    for (const auto& [host, processes] : hosts_) {
      std::vector<ProcessCursor> cursors;
      cursors.reserve(processes.size());
      for (const auto& [token, segments] : processes) cursors.emplace_back(segments, context);
      read_interleaved(cursors, queue);
      queue.end_host(host);
    }
  };
  read_ahead(read_hosts, sink);
  for (const std::string& sentence : unreadable_) sink.gap(sentence);
}

}  // namespace warpsight::capture
