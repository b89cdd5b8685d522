#include "launch/job_labels.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight::launch {

std::string command_name(const std::vector<std::string>& command) {
  if (command.empty()) return {};
  std::string program = std::filesystem::path(command.front()).filename();
  if (!program.starts_with("python")) return program;
  for (auto word = command.begin() + 1; word != command.end(); ++word) {
    if (word->starts_with("-c") || *word == "-") break;
    if (*word == "-m" && word + 1 != command.end()) return program + " -m " + word[1];
    if (!word->starts_with('-'))
      return program + " " + std::filesystem::path(*word).filename().string();
    if ((*word == "-W" || *word == "-X") && word + 1 != command.end()) ++word;
  }
  return program;
}

JobLabels scheduler_labels(const Environment& environment) {
  JobLabels labels;
  const char* pod =
      environment("POD_NAME") || !environment("KUBERNETES_SERVICE_HOST") ? "POD_NAME" : "HOSTNAME";
  for (const auto& [name, variable] : {std::pair("account", "SLURM_JOB_ACCOUNT"),
                                       {"slurm_job", "SLURM_JOB_ID"},
                                       {"pod", pod},
                                       {"namespace", "POD_NAMESPACE"}}) {
    if (const auto value = environment(variable)) labels[name] = *value;
  }
  return labels;
}

JobLabels job_labels(const std::vector<std::string>& command) {
  JobLabels labels = scheduler_labels(environment_value);
  labels["user"] = user_name(geteuid());
  labels["command"] = command_name(command);
  if (environment_value("KUBERNETES_SERVICE_HOST")) {
    labels.try_emplace("pod", host_name());
    labels.try_emplace(
        "namespace",
        trim(read_small_file("/var/run/secrets/kubernetes.io/serviceaccount/namespace")));
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

}  // namespace warpsight::launch
