#include "report/ranks/process_trail.hpp"

#include <algorithm>
#include "resolve/pauses.hpp"

namespace warpsight::report {
namespace {

// Of threads, stacks in one silence, open collectives, and communicators.
constexpr std::size_t most_remembered = 256;
// More than a host usually runs ahead of its GPU.
constexpr std::size_t collectives_remembered = 64;
constexpr std::size_t most_other_threads = 16 << 10;

ProcessTrail::Sighting sighting_of(const model::HostSample& sample,
                                   const ProcessTrail::Sighting& before,
                                   const model::Dictionary& dictionary) {
  const bool stays =
      before.sampled && dictionary.site(before.site).stack == dictionary.site(sample.site).stack;
  return {sample.time,
          sample.site,
          true,
          stays ? before.since : sample.time,
          sample.wait,
          sample.gil_holder,
          sample.thread_name,
          sample.holds_gil};
}

}  // namespace

void ProcessTrail::advance(std::int64_t time) { progress = std::max(progress, time); }

void ProcessTrail::follow(const model::Collective& call) {
  if (call.again) {
    if (call.on_host && open_on_host.erase({call.start, call.sequence}) > 0) ended_on_host = call;
    return;
  }
  advance(call.start);
  ++collectives;
  last_collective = std::max(last_collective, call.start);
  if (call.on_host) {
    if (open_on_host.size() == most_remembered) open_on_host.erase(open_on_host.begin());
    open_on_host[{call.start, call.sequence}] = call;
  } else if (call.sequence > 0 &&
             (on_gpu.size() < most_remembered || on_gpu.contains(call.communicator))) {
    std::deque<model::Collective>& latest = on_gpu[call.communicator];
    if (latest.size() == collectives_remembered) latest.pop_front();
    latest.push_back(call);
  }
}

void ProcessTrail::follow_launch(const model::Collective& launch,
                                 const model::Dictionary& dictionary) {
  const bool is_later = model::is_later_unnamed_communicator(dictionary.text(launch.communicator));
  if (is_later) {
    for (const auto& [communicator, calls] : on_gpu) {
      if (dictionary.text(communicator) == model::unnamed_communicator) mixed.insert(communicator);
    }
  } else if (on_gpu.contains(launch.communicator) &&
             devices_.try_emplace(launch.communicator, launch.launched_on).first->second !=
                 launch.launched_on) {
    mixed.insert(launch.communicator);
  }
}

model::ThreadId ProcessTrail::leading_thread(const resolve::Process& process) const {
  if (const model::ThreadId main{process.pid}; threads.contains(main) || threads.empty())
    return main;
  return std::ranges::max_element(threads, {}, [](const auto& one) { return one.second.time; })
      ->first;
}

// Samples say more than launches.
void ProcessTrail::see(model::ThreadId thread, const Sighting& now) {
  if (threads.size() == most_remembered && !threads.contains(thread))
    threads.erase(
        std::ranges::min_element(threads, {}, [](const auto& one) { return one.second.time; }));
  Sighting& known = threads[thread];
  if (!known.sampled || (now.sampled && now.time >= known.time)) known = now;
}

void ProcessTrail::follow(const model::HostSample& sample, const resolve::Process& process,
                          const model::Dictionary& dictionary) {
  const model::StackId stack = dictionary.site(sample.site).stack;
  if (stack == model::StackId::none) return;
  const auto known = threads.find(sample.thread);
  const std::int64_t since = std::max(known != threads.end() ? known->second.time : 0, progress);
  const Sighting now =
      sighting_of(sample, known != threads.end() ? known->second : Sighting(), dictionary);
  see(sample.thread, now);
  if (sample.time <= progress || sample.thread != leading_thread(process)) return;
  if (stays.size() == most_remembered && !stays.contains({sample.thread, stack}))
    stays.erase(std::ranges::min_element(stays, {}, [](auto& one) { return one.second.length; }));
  Stay& stay = stays[{sample.thread, stack}];
  stay = {stay.length + process.stops.outside(since, sample.time), now};
}

void ProcessTrail::follow(const model::ThreadSample& sample, const model::Dictionary& dictionary) {
  if (!name_of(sample.wait).empty()) {
    if (other_threads.size() < most_other_threads || other_threads.contains(sample.thread))
      other_threads[sample.thread] = sighting_of(sample, other_threads[sample.thread], dictionary);
    return;
  }
  other_threads.erase(sample.thread);
  const auto known = threads.find(sample.thread);
  if (known != threads.end() && known->second.time <= sample.time) known->second.wait = sample.wait;
}

void ProcessTrail::follow_threads(const resolve::Events& events,
                                  const model::Dictionary& dictionary) {
  const std::vector<model::Launch>& launches = events.batch->launches;
  for (std::size_t at = 0; at < launches.size(); ++at) {
    if (at + 1 == launches.size() || launches[at + 1].thread != launches[at].thread)
      see(launches[at].thread, {progress, launches[at].site});
  }
  if (!launches.empty()) last_launch = launches.back();
  for (const model::HostSample& sample : events.batch->host_samples)
    follow(sample, *events.process, dictionary);
  for (const model::HostSample& sample : events.batch->untraced_samples)
    follow(sample, *events.process, dictionary);
  for (const model::ThreadSample& sample : events.batch->thread_samples) follow(sample, dictionary);
}

void ProcessTrail::follow_standby(const model::Batch& batch) {
  for (const model::StepEnd& end : batch.step_ends) advance(end.time);
  for (const model::Collective& call : batch.untraced_collectives) follow(call);
  for (const model::HeapSpan& span : batch.tensors.spans) {
    if (span.allocations > 0) advance(span.time);
  }
  has_steps_or_collectives =
      has_steps_or_collectives || !batch.step_ends.empty() || last_collective != model::no_value;
}

void ProcessTrail::follow_calls(const resolve::Events& events) {
  using enum model::CallRole;
  std::size_t returned = 0;
  for (const model::Call& call : events.batch->calls) {
    if (call.role == launch || call.role == copy || call.role == memset) advance(call.start);
    if (call.role == launch) ++returned;
  }
  // A launch has no time of its own until its call returns.
  if (events.batch->launches.size() + returned > 0)
    is_in_launch = events.batch->launches.size() > returned;
  if (events.batch->launches.size() > returned) advance(events.process->last_time);
}

void ProcessTrail::follow(const resolve::Events& events, const model::Dictionary& dictionary) {
  const std::int64_t before = progress;
  follow_calls(events);
  for (const resolve::Kernel& kernel : events.kernels) {
    if (kernel->timed() && !kernel.function->collective) advance(kernel->end());
  }
  for (const model::Collective& call : events.batch->collectives) {
    follow(call);
    if (call.again && !call.on_host) follow_launch(call, dictionary);
  }
  for (const model::Note& note : events.batch->notes) {
    if (note.kind == model::NoteKind::standby) untraced = true;
    if (note.kind == model::NoteKind::launches_block) launches_block = true;
    if (!pauses_or_resumes(note, *events.process)) continue;
    (events.process->stands_by ? untraced : paused) = note.kind == model::NoteKind::paused;
    // A window that opens on a hang must not hide it.
    if (progress != model::no_value && !has_steps_or_collectives) advance(note.time);
  }
  if (events.process->stands_by) follow_standby(*events.batch);
  // A kernel's record can come long after its end.
  if (progress > before)
    std::erase_if(stays, [&](const auto& stay) { return stay.second.last.time <= progress; });
  follow_threads(events, dictionary);
  if (!events.unfinished.empty()) unfinished = events.unfinished;
}

}  // namespace warpsight::report
