#include "outside/snapshot.hpp"

#include <cerrno>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/job.hpp"
#include "outside/access.hpp"

namespace warpsight::outside {
namespace {

std::optional<std::uint32_t> rank_of(std::uint32_t pid) {
  const auto environment = environment_of(pid);
  return rank_in([&](const char* name) {
           return environment.contains(name) ? std::optional(environment.at(name)) : std::nullopt;
         })
      .rank;
}

}  // namespace

std::vector<ProcessSnapshot> take_snapshot(std::uint32_t root, model::Dictionary& dictionary,
                                           bool lists_all) {
  // A thread that runs can change under each reading.
  constexpr int most_tries = 5;
  ExportFinder finder;
  std::vector<ProcessSnapshot> all;
  std::optional<std::uint32_t> refused;
  for (const Relative process : process_tree(root)) {
    int problem = 0;
    ProcessSnapshot snapshot{process.pid};
    for (int tries = 0; tries < most_tries && snapshot.threads.empty(); ++tries) {
      if (const auto python =
              PythonProcess::open(process, finder, dictionary, model::end_of_time, problem))
        python->look(now_ns(), snapshot.threads, cpython::ThreadList::most_threads);
    }
    if (problem == ENOENT && process.pid == root)
      fail(ErrorKind::bad_input, "There is no process {}, and no capture of that name.", root);
    const bool is_refused = problem == EACCES || problem == EPERM;
    if (is_refused && !refused) refused = process.pid;
    // A rank's workers inherit its environment.
    if (const auto rank = rank_of(process.pid);
        std::ranges::count(all, rank, &ProcessSnapshot::rank) == 0)
      snapshot.rank = rank;
    if (!snapshot.threads.empty() || (lists_all && !is_refused)) all.push_back(std::move(snapshot));
  }
  if (refused && all.empty())
    fail(ErrorKind::bad_input, "Process {} may not be read. {}", *refused,
         remedy_for_refusal(*refused));
  if (all.empty()) {
    fail(ErrorKind::bad_input,
         "Neither process {} nor any below it runs CPython 3.10 or later. For another program, "
         "give --native.",
         root);
  }
  return all;
}

}  // namespace warpsight::outside
