#include "cli/process_report.hpp"

#include "attach/native_stacks.hpp"
#include "capture/process_state.hpp"
#include "outside/snapshot.hpp"
#include "report/ranks/stuck_threads.hpp"

namespace warpsight::cli {

namespace {

// A Python thread gets the frames that its innermost Python frame has called.
void add_native_frames(report::Whereabouts& row) {
  for (attach::NativeStack& native : attach::native_stacks_of(row.pid)) {
    const auto thread =
        std::ranges::find(row.threads, native.thread, &report::Whereabouts::Thread::id);
    if (thread == row.threads.end()) {
      row.threads.push_back({.id = native.thread, .stack = native.frames, .name = native.name});
      continue;
    }
    const auto interpreter = std::ranges::find_if(native.frames, [](const Place& frame) {
      return frame.function.value_or("").starts_with("_PyEval_EvalFrame");
    });
    thread->stack.insert(thread->stack.begin(), native.frames.begin(), interpreter);
  }
}

}  // namespace

report::Report report_of_process(std::uint32_t pid, const report::OwnCode& own, bool native) {
  model::Dictionary dictionary;
  resolve::Places places(dictionary);
  places.own(own);
  report::Report report;
  for (const outside::ProcessSnapshot& process : outside::take_snapshot(pid, dictionary, native)) {
    report::Whereabouts& row = report.whereabouts.emplace_back(report::Whereabouts{
        .rank = process.rank,
        .pid = process.pid,
        .fate = {resolve::Fate::running},
        .is_stopped = capture::state_of_process(process.pid) == capture::ProcessState::stopped});
    for (const model::ThreadSample& sample : process.threads) {
      auto& thread = row.threads.emplace_back(
          report::thread_at(sample.thread, sample.site, sample.thread_name, dictionary, places));
      thread.wait = sample.wait;
      thread.holds_gil = sample.holds_gil;
    }
    if (native) add_native_frames(row);
  }
  return report;
}

}  // namespace warpsight::cli
