#include "launch/node_monitor.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "base/fail.hpp"
#include "base/host.hpp"
#include "base/process_facts.hpp"
#include "base/units.hpp"
#include "capture/capture_format.hpp"
#include "launch/capture_claim.hpp"
#include "launch/job_labels.hpp"
#include "launch/monitor.hpp"
#include "launch/node_folder.hpp"
#include "launch/run.hpp"
#include "model/settings.hpp"

namespace warpsight::launch {
namespace {

namespace fs = std::filesystem;

// The workers that a program forks, or starts with multiprocessing, are part of its job.
ProcessFacts leader_of(ProcessFacts process) {
  for (;;) {
    const auto parent = facts_of_process(process.parent);
    const bool is_worker = std::ranges::any_of(process.command, [](const std::string& word) {
      return word.starts_with("from multiprocessing.");
    });
    if (!parent || parent->uid != process.uid || (!is_worker && parent->command != process.command))
      return process;
    process = *parent;
  }
}

CaptureWish wish_of(const fs::path& folder, const ProcessFacts& process, const ProcessFacts& leader,
                    JobPlace place, const JobLabels& labels) {
  const bool has_ranks = place.world_size > 1U && !place.job_id.empty();
  const std::string pod = label_of(labels, "pod").value_or(host_name());
  const std::string name =
      has_ranks ? place.job_id
                : fmt::format("{:.40}-{}", label_of(labels, "slurm_job").value_or(pod), leader.pid);
  const std::string command = label_of(labels, "command").value_or("");
  // A restarted container can have the same host name and pid.
  place.job_id = has_ranks ? fmt::format("{} {} {}", place.job_id, place.attempt,
                                         label_of(labels, "namespace").value_or(""))
                           : fmt::format("{} {} {}", pod, leader.pid, leader.start);
  struct stat status{};
  stat(folder.c_str(), &status);
  return {
      .folder = folder / (as_file_name(fmt::format("{:.24}-{:.24}-{}", labels.at("user"),
                                                   command.substr(command.rfind(' ') + 1), name)) +
                          ".warpsight"),
      .place = place,
      .shared = true,
      // The site gave the folder a group, so that its own tools can read what is made in it.
      .group_readable = (status.st_mode & S_ISGID) != 0,
      .claimant = has_ranks && process.pid == leader.pid
                      ? ""
                      : fmt::format("{}-{:x}", process.pid, random_token())};
}

model::RecordOptions node_options() {
  constexpr const char* keep_variable = "WARPSIGHT_NODE_KEEP";
  model::RecordOptions options;
  options.sample = true;
  options.keep = parse_duration(environment_value(keep_variable).value_or("30m"), keep_variable);
  return options;
}

bool is_small(const fs::path& capture) {
  std::uintmax_t bytes = 0;
  for (const fs::path& file : visible_files(capture)) bytes += fs::file_size(file);
  return bytes < (1U << 20U);
}

}  // namespace

void monitor_node_job(std::uint32_t pid, const std::string& job_id,
                      const std::function<bool(const fs::path&)>& is_empty) {
  const fs::path folder = fs::absolute(environment_value(model::node_variable).value_or(""));
  fs::current_path("/");
  const FolderCaps caps = FolderCaps::from_environment();
  const model::RecordOptions options = node_options();
  const auto process = facts_of_process(pid);
  if (!process) return;
  const ProcessFacts leader = leader_of(*process);
  JobPlace place = job_place();
  place.job_id = job_id;  // MPICH tells it only through a descriptor of the job's.
  const JobLabels labels = job_labels(leader.command);
  const CaptureClaim claim = claim_free_capture(wish_of(folder, *process, leader, place, labels));
  FileDescriptor hold = hold_node_capture(claim.folder);
  model::EnvironmentChanges settings = recorder_settings(options, claim.folder);

  const auto prune_quietly = [&] {
    return std::async(std::launch::async, [&] { prune(folder, caps); });
  };
  std::future<void> pruning = prune_quietly();
  const std::string command = label_of(labels, "command").value_or("");
  Monitor monitor(claim.folder, command.substr(0, command.find(' ')), place, options);
  monitor.label(labels);
  const MarkedFolder marked(claim.folder, capture::launcher_in(monitor.roll_call_address()));
  settings[model::launcher_variable] = monitor.roll_call_address();
  const std::string text = model::packed_settings(settings);
  send(STDIN_FILENO, text.data(), text.size(), MSG_NOSIGNAL);
  monitor.start_sampling([] {});

  constexpr int ms_between_prunings = 600'000;
  for (pollfd job{STDIN_FILENO, POLLIN, 0}; poll(&job, 1, ms_between_prunings) <= 0;)
    pruning = prune_quietly();
  unsigned char status = 0;
  const bool has_status = recv(STDIN_FILENO, &status, 1, 0) == 1;
  monitor.finish(has_status ? std::optional(Ending{status}) : std::nullopt);
  hold = FileDescriptor();
  // Such as that of a program that only asked whether there is a GPU.
  if (is_small(claim.folder) && is_empty(claim.folder)) delete_node_capture(claim.folder);
  close(STDIN_FILENO);
  pruning.wait();
}

}  // namespace warpsight::launch
