#include "capture/job_check.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::capture {

void JobCheck::add(const Segment& segment) {
  const model::Process& process = segment.header.process;
  const std::filesystem::path folder = segment.path.lexically_normal().parent_path();
  Member& member = members_[segment.header.token];
  member.folders.insert(folder);
  member.is_launcher = process.launcher;
  Capture& capture = captures_[folder];
  capture.processes.insert(segment.header.token);
  capture.has_workers = capture.has_workers || !process.launcher;
  capture.start = std::min(capture.start, process.origin);
  capture.end = std::max(capture.end, segment.end_time.value_or(process.origin));
  if (segment.being_written) capture.end = model::end_of_time;
}

void JobCheck::follow(std::uint64_t token, const model::Batch& batch,
                      const model::Dictionary& dictionary) {
  if (captures_.size() < 2) return;
  const Member& member = members_.at(token);
  for (const std::filesystem::path& folder : member.folders) {
    Capture& capture = captures_.at(folder);
    // A process that was killed has no end of its own.
    if (const std::int64_t time = batch.earliest_time(); time != model::end_of_time)
      capture.end = std::max(capture.end, time);
    for (const model::Note& note : batch.notes) {
      if (note.kind == model::NoteKind::job) capture.job_ids.emplace(dictionary.text(note.text));
      if (note.kind == model::NoteKind::rank && !member.is_launcher)
        capture.ranks.insert(note.value);
    }
  }
}

std::string JobCheck::difference(const Capture& one, const Capture& other) {
  if (std::ranges::any_of(one.processes,
                          [&](std::uint64_t token) { return other.processes.contains(token); }))
    return "";
  const bool share_an_id = std::ranges::any_of(
      one.job_ids, [&](const std::string& id) { return other.job_ids.contains(id); });
  if (!share_an_id && !one.job_ids.empty() && !other.job_ids.empty()) {
    return fmt::format("their job ids are {} and {}", printable(*one.job_ids.begin()),
                       printable(*other.job_ids.begin()));
  }
  for (const std::int64_t rank : one.ranks) {
    if (other.ranks.contains(rank)) return fmt::format("both have rank {}", rank);
  }
  if (!one.ranks.empty() && !other.ranks.empty()) return "";
  if (!share_an_id) return "neither ranks nor a job id join them";
  // One allocation of a scheduler gives its id to every program that is run in it.
  return one.end < other.start || other.end < one.start ? "one ended before the other began" : "";
}

void JobCheck::expect_one_job() const {
  for (auto one = captures_.begin(); one != captures_.end(); ++one) {
    for (auto other = std::next(one); one->second.has_workers && other != captures_.end();
         ++other) {
      const std::string why =
          other->second.has_workers ? difference(one->second, other->second) : "";
      if (why.empty()) continue;
      fail(ErrorKind::bad_input,
           "{} and {} are captures of different jobs: {}. Name one at a time, or compare them with "
           "`warpsight diff`. If they are parts of one job, copy their files into one folder.",
           one->first.string(), other->first.string(), why);
    }
  }
}

}  // namespace warpsight::capture
