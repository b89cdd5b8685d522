#include "live/process_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "launch/job_labels.hpp"
#include "outside/access.hpp"

namespace warpsight::live {
namespace {

// What follows `prefix` in a path of control groups, as far as it is made of `letters`.
std::string word_after(std::string_view groups, std::string_view prefix, const char* letters) {
  for (std::size_t at = 0; (at = groups.find(prefix, at)) != std::string_view::npos;) {
    const std::string_view rest = groups.substr(at += prefix.size());
    const std::string_view word = rest.substr(0, rest.find_first_not_of(letters));
    if (!word.empty()) return std::string(word);
  }
  return {};
}

// Only its user and root can read a process's environment, but anyone its control groups.
JobLabels labels_of(const ProcessFacts& facts) {
  const auto variables = outside::environment_of(facts.pid);
  JobLabels labels =
      launch::scheduler_labels([&](const char* name) { return label_of(variables, name); });
  labels["user"] = user_name(facts.uid);
  labels["command"] = launch::command_name(facts.command);
  const std::string groups = read_small_file(fmt::format("/proc/{}/cgroup", facts.pid));
  labels.try_emplace("slurm_job", word_after(groups, "/job_", "0123456789"));
  std::string& pod = labels["pod_uid"] = word_after(groups, "pod", "0123456789abcdef-_");
  std::ranges::replace(pod, '_', '-');
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

}  // namespace

std::map<std::uint32_t, ProcessUse> ProcessWatch::look_at(const std::vector<std::uint32_t>& pids) {
  const auto now = std::chrono::steady_clock::now();
  std::map<std::uint32_t, Known> alive;
  std::map<std::uint32_t, ProcessUse> uses;
  for (const std::uint32_t pid : pids) {
    const auto facts = facts_of_process(pid);
    if (!facts) continue;
    const auto before = known_.find(pid);
    ProcessUse& use = uses[pid];
    if (before != known_.end() && before->second.facts.start == facts->start) {
      use = before->second.use;
      use.cpu = (facts->cpu_seconds - before->second.facts.cpu_seconds) /
                std::chrono::duration<double>(now - before->second.time).count();
    } else {
      use = {labels_of(*facts), join(facts->command, " ").substr(0, 500)};
    }
    alive[pid] = {*facts, use, now};
  }
  known_ = std::move(alive);
  return uses;
}

}  // namespace warpsight::live
