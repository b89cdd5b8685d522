#include "cli/process_report.hpp"

#include "capture/process_state.hpp"
#include "outside/snapshot.hpp"
#include "report/ranks/stuck_threads.hpp"

namespace warpsight::cli {

report::Report report_of_process(std::uint32_t pid, const report::OwnCode& own) {
  model::Dictionary dictionary;
  resolve::Places places(dictionary);
  places.own(own);
  report::Report report;
  for (const outside::ProcessSnapshot& process : outside::take_snapshot(pid, dictionary)) {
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
  }
  return report;
}

}  // namespace warpsight::cli
