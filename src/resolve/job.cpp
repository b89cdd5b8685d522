#include "resolve/job.hpp"

namespace warpsight::resolve {

void Rank::add(const Process& process) {
  rank = process.rank;
  if (!process.host.empty()) host = process.host;
  pids.push_back(process.pid);
  if (process.fate.kind == Fate::faulted || (!fate.died() && process.fate.kind != Fate::finished))
    fate = process.fate;
}

Job job_of(const std::vector<const Process*>& processes) {
  Job job;
  std::optional<std::int64_t> recorded_size;
  for (const Process* process : processes) {
    if (process->launcher) continue;
    recorded_size = std::max(recorded_size, process->world_size);
    if (process->rank) job.ranks[*process->rank].add(*process);
  }
  std::optional<std::int64_t> size = recorded_size;
  for (const Process* launcher : processes) {
    if (!launcher->launcher || !launcher->rank) continue;
    // Around torchrun, a launcher's rank counts hosts, and says nothing of the ranks inside.
    if (recorded_size && launcher->world_size != recorded_size) continue;
    size = launcher->world_size;
    Rank& rank =
        job.ranks.try_emplace(*launcher->rank, Rank{launcher->rank, launcher->host}).first->second;
    const bool saw_the_end = launcher->fate.kind >= Fate::exited;
    if (rank.host == launcher->host && rank.fate.kind <= Fate::stopped_short && saw_the_end)
      rank.fate = launcher->fate;
  }
  for (std::int64_t rank = 0; rank < size.value_or(0); ++rank) {
    if (!job.ranks.contains(rank)) job.missing.push_back(rank);
  }
  return job;
}

}  // namespace warpsight::resolve
