#include "record/journal/journal.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/host.hpp"

namespace warpsight::record {
namespace {

// More than a program can make between two rounds of the worker, unless the disk stalls.
constexpr std::size_t max_pending_rows = 256 << 10;
constexpr std::size_t max_pending_words = 1 << 20;

thread_local std::uint32_t known_thread_id = 0;
thread_local model::Site thread_origin;

}  // namespace

model::ThreadId this_thread() {
  if (known_thread_id == 0) known_thread_id = static_cast<std::uint32_t>(syscall(SYS_gettid));
  return model::ThreadId{known_thread_id};
}

namespace {

bool is_autograd_thread() {
  thread_local const bool named_so = [] {
    std::array<char, 16> name{};
    prctl(PR_GET_NAME, name.data());
    return std::string_view(name.data()).starts_with("pt_autograd");
  }();
  return named_so;
}

}  // namespace

void forget_this_thread() {
  known_thread_id = 0;
  thread_origin = {};
}

Journal::Journal() : ranges_(dictionary_, static_cast<model::ThreadId>(getpid())) {}

template <class Event>
void Journal::append(std::vector<Event>& table, const Event& event) {
  if (table.size() < max_pending_rows) {
    table.push_back(event);
  } else {
    ++dropped_;
  }
}

template <class Event>
void Journal::lock_and_append(std::vector<Event>& table, const Event& event) {
  const std::scoped_lock lock(mutex_);
  append(table, event);
}

void Journal::add(model::Launch launch, std::optional<NcclKernel> nccl) {
  const std::scoped_lock lock(mutex_);
  const auto [path, inherited] = ranges_.current(launch.thread);
  launch.site = site_in(path);
  launch.inherited = inherited;
  if (const auto row = nccl ? collectives_.match(launch, *nccl) : std::nullopt)
    append(pending_.collectives, *row);
  append(pending_.launches, launch);
}

std::optional<model::Collective> Journal::match(model::Launch& launch, NcclKernel nccl) {
  const std::scoped_lock lock(mutex_);
  const auto row = collectives_.match(launch, nccl);
  if (row) append(pending_.collectives, *row);
  return row;
}

model::Collective Journal::begin(model::Collective call) {
  const std::scoped_lock lock(mutex_);
  see_running(call.start);
  collectives_.number(call);
  if (call.thread != model::ThreadId::none) call.site = site_in(ranges_.current(call.thread).path);
  if (!call.on_host && is_recording()) {
    collectives_.await_launch(call, this_thread(), site_in(ranges_.current(this_thread()).path));
  } else if (!call.on_host) {
    collectives_.forget_groups();
  }
  if (is_recording()) append(pending_.collectives, call);
  return call;
}

void Journal::end(model::Collective call) {
  call.duration = now_ns() - call.start;
  call.again = true;
  const std::scoped_lock lock(mutex_);
  if (open_ && call.start <= recorded_until_) append(pending_.collectives, call);
}

void Journal::size_communicator(model::NameId communicator, std::uint32_t ranks) {
  const std::scoped_lock lock(mutex_);
  collectives_.set_size(communicator, ranks);
  // NCCL tells the size of a split communicator only as it destroys it, after all its calls.
  if (open_)
    append(pending_.notes, {now_ns(), model::NoteKind::communicator_size, ranks, communicator});
}

void Journal::expect_communicator(std::uint32_t ranks) {
  const std::scoped_lock lock(mutex_);
  collectives_.expect_communicator(ranks);
}

void Journal::add(const model::Payload& payload) {
  const std::scoped_lock lock(mutex_);
  if (is_recording()) append(pending_.payloads, payload);
}

void Journal::add(model::Failure failure) {
  const std::scoped_lock lock(mutex_);
  failure.site = site_in(ranges_.current(failure.thread).path);
  append(pending_.failures, failure);
}

void Journal::add(model::Call call) {
  const std::scoped_lock lock(mutex_);
  see_running(call.start + call.duration);
  if (call.role != model::CallRole::launch) call.site = site_in(ranges_.current(call.thread).path);
  append(pending_.calls, call);
}

void Journal::add(model::HostSample sample, model::Caller caller) {
  const std::scoped_lock lock(mutex_);
  if (!open_) return;
  see_running(sample.time);
  model::Site site = model::Site::of(caller);
  site.range = ranges_.current(sample.thread).path;
  sample.site = sites_.intern(site, dictionary_);
  append(pending_.host_samples, sample);
}

void Journal::add(const model::ThreadSample& sample) {
  lock_and_append(pending_.thread_samples, sample);
}
void Journal::add(const model::MemoryChange& change) { lock_and_append(pending_.memory, change); }
void Journal::add(const model::GraphNode& node) { lock_and_append(pending_.graph_nodes, node); }
void Journal::add(const model::KernelCode& code) { lock_and_append(pending_.kernel_codes, code); }
void Journal::add(const model::EventWait& wait) { lock_and_append(pending_.event_waits, wait); }

// A node's change is never just left out, since its old values would then pass for the new ones.
void Journal::add(model::Correlation correlation, model::NodeId node,
                  const model::Arguments& arguments) {
  const std::scoped_lock lock(mutex_);
  const std::size_t lists = pending_.argument_lists.size();
  if (lists < max_pending_rows &&
      pending_.argument_words.size() + arguments.words.size() <= max_pending_words) {
    pending_.add(correlation, node, arguments);
  } else if (node != model::NodeId::none && lists < 2 * max_pending_rows) {
    pending_.add(correlation, node, {});
  } else if (node != model::NodeId::none) {
    ++dropped_;
  }
}

// Only the worker adds these, just before it takes them.
void Journal::add(const model::HeapLog& tensors) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(tensors.spans, std::back_inserter(pending_.tensors.spans));
  std::ranges::copy(tensors.holdings, std::back_inserter(pending_.tensors.holdings));
}

void Journal::add(const model::SourceFile& file) {
  const std::scoped_lock lock(mutex_);
  append(pending_.source_files, file);
}

void Journal::add(const model::SourceLoop& loop) {
  const std::scoped_lock lock(mutex_);
  append(pending_.source_loops, loop);
}

void Journal::add(const model::Translation& translation) {
  const std::scoped_lock lock(mutex_);
  append(pending_.translations, translation);
}

void Journal::note(model::NoteKind kind, std::int64_t value, std::string_view text) {
  const model::Note note{now_ns(), kind, value, dictionary_.intern(text)};
  const std::scoped_lock lock(mutex_);
  append(pending_.notes, note);
}

void Journal::remark(model::GapKind kind, std::string_view detail) {
  const model::Note note = model::gap_note(now_ns(), kind, dictionary_, detail);
  const std::scoped_lock lock(mutex_);
  append(pending_.notes, note);
}

void Journal::gap_once(model::GapKind kind, std::string_view detail) {
  const std::scoped_lock lock(mutex_);
  if (std::find(noted_.begin(), noted_.end(), kind) != noted_.end()) return;
  noted_.push_back(kind);
  append(pending_.notes, model::gap_note(now_ns(), kind, dictionary_, detail));
}

void Journal::set_origin(const model::Site& origin) { thread_origin = origin; }

void Journal::locate_this_thread() {
  if (is_recording()) thread_origin = locate_();
}

model::SiteId Journal::site_in(model::PathId range) {
  model::Site site = thread_origin;
  site.range = range;
  return sites_.intern(site, dictionary_);
}

model::SiteId Journal::current_site() {
  const std::scoped_lock lock(mutex_);
  return site_in(ranges_.current(this_thread()).path);
}

model::RangeTracker::Current Journal::current_range() {
  const std::scoped_lock lock(mutex_);
  return ranges_.current(this_thread());
}

model::NameId Journal::range_name(std::string_view text) {
  // A loop opens the same few ranges again and again, and the dictionary's tables are cold by then.
  auto& recent =
      recent_range_names_[(text.size() +
                           (text.empty() ? 0 : static_cast<unsigned char>(text.back()))) %
                          recent_range_names_.size()];
  if (const RecentName* known = recent.load(std::memory_order_acquire);
      known != nullptr && known->text == text)
    return known->id;
  const model::NameId id = dictionary_.intern_range_name(text.empty() ? "(unnamed)" : text);
  constexpr std::size_t most_remembered = 256;
  const std::scoped_lock lock(mutex_);
  // An entry is never freed, since it is read with no lock.
  if (remembered_names_.size() < most_remembered && dictionary_.text(id) == text)
    recent = &remembered_names_.try_emplace(id, RecentName{std::string(text), id}).first->second;
  return id;
}

void Journal::append_range(const std::optional<model::Range>& range) {
  if (range && open_ && range->start <= recorded_until_) append(pending_.ranges, *range);
}

bool Journal::close_range(const std::optional<model::Range>& range, model::StackId caller) {
  touch();
  if (range) see_running(range->start + range->duration);
  append_range(range);
  if (!range || !open_ || !counts_steps_) return false;
  std::vector<model::StepEnd>& ends = pending_.step_ends;
  if (ends.size() >= max_pending_rows) ends.clear();  // Their numbers show what is missing.
  const std::size_t known = ends.size();
  steps_.follow(*range, caller, ends);
  for (model::StepEnd& end : std::span(ends).subspan(known)) {
    using enum model::Traced;
    const bool switched = last_switch_ > std::exchange(last_step_end_, end.time);
    const bool traces = mode() == Mode::tracing;
    const bool is_disturbed = !traces && (disturbed_ || mode() == Mode::following);
    end.traced = switched || is_disturbed ? partly : traces ? wholly : no;
    if (traces && end.time > last_switch_) ++window_.steps;
  }
  return ends.size() > known;
}

int Journal::push_range(model::NameId domain, model::NameId name) {
  const std::int64_t time = now_ns();
  const std::scoped_lock lock(mutex_);
  if (is_autograd_thread()) ranges_.add_helper(this_thread());
  touch();
  return ranges_.push(this_thread(), domain, name, time);
}

int Journal::pop_range(model::NameId domain) {
  const std::int64_t time = now_ns();
  std::unique_lock lock(mutex_);
  const int level = ranges_.depth(this_thread(), domain) - 1;
  const bool ended_step = close_range(ranges_.pop(this_thread(), domain, time), {});
  lock.unlock();
  if (ended_step) on_step_();
  return level;
}

std::uint64_t Journal::start_range(model::NameId domain, model::NameId name) {
  const std::int64_t time = now_ns();
  const std::scoped_lock lock(mutex_);
  if (is_autograd_thread()) ranges_.add_helper(this_thread());
  touch();
  return ranges_.start(this_thread(), domain, name, time);
}

void Journal::end_range(std::uint64_t handle, model::StackId caller) {
  const std::int64_t time = now_ns();
  std::unique_lock lock(mutex_);
  const bool ended_step = close_range(ranges_.end(handle, time), caller);
  lock.unlock();
  if (ended_step) on_step_();
}

void Journal::mark(model::NameId domain, model::NameId name) {
  const std::int64_t time = now_ns();
  const std::scoped_lock lock(mutex_);
  if (is_recording()) append_range(ranges_.mark(this_thread(), domain, name, time));
}

void Journal::end_thread() {
  const std::scoped_lock lock(mutex_);
  for (const model::Range& range : ranges_.end_thread(this_thread())) append_range(range);
}

void Journal::open(Mode mode) {
  const std::scoped_lock lock(mutex_);
  pending_.clear();
  noted_.clear();
  stops_ = {};
  open_ = true;
  disturbed_ = false;
  mode_ = mode;
  sampled_ = counts_steps_ = is_sampled(mode);
  recorded_until_ = model::end_of_time;
  ranges_.forget_announcements();
}

void Journal::close_window(std::int64_t time) {
  if (!sampled_ || mode() != Mode::tracing) return;
  window_.duration = std::max<std::int64_t>(time - window_.start, 0);
  append(pending_.windows, window_);
  window_.earlier_time += static_cast<std::uint64_t>(window_.duration);
}

void Journal::set_mode(Mode mode, model::WindowReason reason) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t time = last_switch_ = now_ns();
  const bool traces = mode == Mode::tracing;
  if (!traces) {
    close_window(time);
    counts_steps_ = true;
  } else if (sampled_) {
    window_ = {time, model::no_value, window_.number + 1, window_.earlier_time, 0, reason};
    append(pending_.windows, window_);
  }
  recorded_until_ = mode == Mode::paused ? time : model::end_of_time;
  const bool traced = mode_.exchange(mode) == Mode::tracing;
  touch();
  if (traces == traced) return;
  append(pending_.notes,
         {time, traces ? model::NoteKind::resumed : model::NoteKind::paused, pause_reason()});
}

std::int64_t Journal::pause_reason() const {
  if (sampled_) return model::pause_for::standby;
  return handed_over_ ? model::pause_for::handover : model::pause_for::request;
}

void Journal::set_disturbed(bool disturbed) {
  const std::scoped_lock lock(mutex_);
  disturbed_ = disturbed;
  if (mode() != Mode::tracing) last_switch_ = now_ns();
}

void Journal::close() {
  const std::scoped_lock lock(mutex_);
  for (const model::Range& range : ranges_.still_open()) append_range(range);
  see_running(now_ns());
  close_window(now_ns());
  open_ = false;
}

void Journal::see_running(std::int64_t time) {
  if (const auto length = open_ ? stops_.see(time) : std::nullopt)
    append(pending_.notes, {time, model::NoteKind::was_stopped, *length});
}

bool Journal::beat() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t time = now_ns();
  see_running(time);
  stops_.beat(time);
  return open_;
}

void Journal::take(model::Batch& batch) {
  const std::scoped_lock lock(mutex_);
  see_running(now_ns());
  if (open_) ranges_.announce_open(recorded_until_, pending_.open_ranges);
  ranges_.announce_overlaps(pending_.overlaps);
  std::swap(batch, pending_);
  if (dropped_ == 0) return;
  batch.notes.push_back({now_ns(), model::NoteKind::dropped_events, dropped_.exchange(0)});
}

}  // namespace warpsight::record
