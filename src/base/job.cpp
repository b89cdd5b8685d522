#include "base/job.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <fstream>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight {
namespace {

std::optional<std::uint32_t> number_from(const char* variable,
                                         const Environment& environment = environment_value) {
  return parse_integer<std::uint32_t>(environment(variable).value_or(""));
}

// Slurm keeps its highest step ids for what is no task of a job, such as salloc's shell, which
// still has SLURM_PROCID=0 and hands it to all that it starts.
bool in_special_slurm_step(const Environment& environment = environment_value) {
  return number_from("SLURM_STEP_ID", environment) > 0xfffffff0U;
}

// MPICH's mpirun puts no id in the environment. But its proxy on each host, which is at the other
// end of PMI_FD, was told where that one mpirun listens.
std::optional<std::string> mpirun_address() {
  const auto channel = parse_integer<int>(environment_value("PMI_FD").value_or(""));
  ucred proxy{};
  socklen_t size = sizeof proxy;
  if (!channel || getsockopt(*channel, SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
    return std::nullopt;
  std::ifstream arguments(fmt::format("/proc/{}/cmdline", proxy.pid));
  for (std::string word; std::getline(arguments, word, '\0');) {
    if (word == "--control-port" && std::getline(arguments, word, '\0')) return word;
  }
  return std::nullopt;
}

// The innermost launcher's, since one Slurm allocation can run many jobs.
std::string job_id() {
  // Without --rdzv-id, torchrun calls every job "none".
  const auto elastic = environment_value("TORCHELASTIC_RUN_ID");
  if (elastic && elastic != "none") return *elastic;
  for (const char* variable : {"OMPI_MCA_ess_base_jobid", "PMI_KVSNAME"}) {
    if (const auto id = environment_value(variable)) return *id;
  }
  if (const auto address = mpirun_address()) return *address;
  const auto pmix = environment_value("PMIX_NAMESPACE");
  if (pmix && !pmix->starts_with("slurm.")) return *pmix;
  if (const auto slurm = environment_value("SLURM_JOB_ID")) {
    // torchrun's hosts can each have a step of their own, or none.
    const auto step = environment_value("SLURM_STEP_ID");
    return step && !elastic && !in_special_slurm_step() ? *slurm + "." + *step : *slurm;
  }
  const auto address = environment_value("MASTER_ADDR");
  return address ? fmt::format("{}:{}", *address, environment_value("MASTER_PORT").value_or(""))
                 : "";
}

}  // namespace

JobPlace rank_in(const Environment& environment) {
  const auto number_of = [&](const char* variable) { return number_from(variable, environment); };
  JobPlace place;
  // Innermost first.
  constexpr auto launchers = std::to_array<std::pair<const char*, const char*>>(
      {{"RANK", "WORLD_SIZE"},
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"}});
  for (const auto& [rank, size] : launchers) {
    if (!number_of(rank) || !number_of(size)) continue;
    place.rank = number_of(rank);
    place.world_size = number_of(size);
    return place;
  }
  // sbatch sets SLURM_PROCID too, but only srun sets a step's id or size.
  const auto step_size = number_of("SLURM_STEP_NUM_TASKS");
  const bool in_step = step_size || environment("SLURM_STEP_ID");
  if (in_step && !in_special_slurm_step(environment) && number_of("SLURM_PROCID")) {
    place.rank = number_of("SLURM_PROCID");
    place.world_size = step_size ? step_size : number_of("SLURM_NTASKS");
  }
  return place;
}

bool is_scheduled_job() {
  return environment_value("SLURM_JOB_ID") || environment_value("KUBERNETES_SERVICE_HOST");
}

JobPlace job_place() {
  JobPlace place = rank_in(environment_value);
  place.job_id = job_id();
  place.attempt = fmt::format("{}.{}", number_from("SLURM_RESTART_COUNT").value_or(0),
                              number_from("TORCHELASTIC_RESTART_COUNT").value_or(0));
  return place;
}

}  // namespace warpsight
