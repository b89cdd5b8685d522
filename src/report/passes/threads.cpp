// Sums the samples of Python's threads by thread and by line.
#include <set>

#include "report/section.hpp"
#include "resolve/thread_times.hpp"

namespace warpsight::report {
namespace {

using resolve::ThreadTimes;

void add_stay(ThreadUse& use, const ThreadTimes::Stay& stay, std::uint64_t time) {
  using model::Wait;
  (stay.wait == Wait::none  ? use.running
   : stay.wait == Wait::gil ? use.gil_wait
                            : use.blocked) += time;
  use.lock += stay.wait == Wait::lock ? time : 0;
  use.io += stay.wait == Wait::io ? time : 0;
  use.gil_held += stay.holds_gil ? time : 0;
  use.has_hidden_waits = use.has_hidden_waits || stay.wait == Wait::hidden;
}

// Most threads that are blocked only have nothing to do.
auto busyness(const ThreadUse& use) {
  return std::pair(use.running + use.gil_wait + use.lock, use.blocked);
}

class ThreadsPass : public Section {
 public:
  using Section::Section;

  [[nodiscard]] bool counts_steps() const override { return true; }

  void take(const resolve::Events& events) override { times_.take(events); }

  void fill(Report& report) const override {
    const ThreadTimes::Threads threads = times_.threads(resolver_->roster());
    std::set<std::optional<std::uint32_t>> with_gil;
    for (const auto& [id, thread] : threads) {
      const ThreadRow& row = report.threads.emplace_back(row_of(id, thread));
      if (row.gil_held + row.gil_wait > 0) with_gil.insert(row.pid);
    }
    for (ThreadRow& row : report.threads) row.has_gil = with_gil.contains(row.pid);
    std::ranges::stable_sort(report.threads, std::greater{}, busyness);
    report.loader_work = loader_work(threads);
  }

 private:
  [[nodiscard]] ThreadRow row_of(const ThreadTimes::Id& id,
                                 const ThreadTimes::Thread& thread) const {
    ThreadRow row{.name = text_or_none(*dictionary_, thread.name)};
    if (id.thread != model::ThreadId::none)
      std::tie(row.pid, row.thread_id) = std::pair(id.pid, number_of(id.thread));
    std::map<Place, ThreadUse> lines;
    for (const auto& [stay, time] : thread.times) {
      add_stay(row, stay, time);
      add_stay(lines[line_of(stay.stack)], stay, time);
    }
    for (const auto& [place, use] : lines) row.lines.push_back({use, place});
    std::ranges::stable_sort(row.lines, std::greater{}, busyness);
    return row;
  }

  // A library's own thread has no line of the user's.
  [[nodiscard]] Place line_of(model::StackId stack) const {
    const resolve::Places& places = resolver_->places();
    if (places.of(stack).file || places.stack_of(stack).empty()) return places.of(stack);
    return places.stack_of(stack).back();
  }

  // What the worker's loop itself waits for is its next task.
  [[nodiscard]] bool is_loader_work(model::StackId stack) const {
    const std::vector<model::StackNode> frames = dictionary_->nodes(stack);
    const auto has = [this](model::Role role, const model::Frame& frame) {
      return dictionary_->frame_has(role, frame);
    };
    const auto loop =
        std::ranges::find_if(frames, std::bind_front(has, model::Role::works_for_loader));
    return frames.end() - loop > 1 && !has(model::Role::awaits_input, loop[1]);
  }

  [[nodiscard]] LoaderWork loader_work(const ThreadTimes::Threads& threads) const {
    LoaderWork work;
    std::map<Place, std::uint64_t> times;
    for (const auto& [id, thread] : threads) {
      if (!id.is_from_outside && id.thread != model::ThreadId::none) continue;
      for (const auto& [stay, time] : thread.times) {
        if (!is_loader_work(stay.stack)) continue;
        work.whole += time;
        const Place& place = resolver_->places().of(stay.stack);
        const std::uint64_t there = place.file ? times[place] += time : 0;
        if (there > work.time) work = {place, there, work.whole};
      }
    }
    return work;
  }

  ThreadTimes times_{*dictionary_};
};

}  // namespace

std::unique_ptr<Section> threads_pass(const resolve::Resolver& resolver) {
  return std::make_unique<ThreadsPass>(resolver);
}

}  // namespace warpsight::report
