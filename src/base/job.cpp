#include "base/job.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <fstream>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight {
namespace {

std::optional<std::uint32_t> number_from(const char* variable) {
  return parse_integer<std::uint32_t>(environment_value(variable).value_or(""));
}

// Slurm keeps its highest step ids for what is no task of a job, such as salloc's shell, which
// still has SLURM_PROCID=0 and hands it to all that it starts.
bool in_special_slurm_step() { return number_from("SLURM_STEP_ID") > 0xfffffff0U; }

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

JobPlace job_place() {
  JobPlace place{.job_id = job_id(),
                 .attempt = fmt::format("{}.{}", number_from("SLURM_RESTART_COUNT").value_or(0),
                                        number_from("TORCHELASTIC_RESTART_COUNT").value_or(0))};
  // Innermost first.
  constexpr auto launchers = std::to_array<std::pair<const char*, const char*>>(
      {{"RANK", "WORLD_SIZE"},
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"}});
  for (const auto& [rank, size] : launchers) {
    if (!number_from(rank) || !number_from(size)) continue;
    place.rank = number_from(rank);
    place.world_size = number_from(size);
    return place;
  }
  // sbatch sets SLURM_PROCID too, but only srun sets a step's id or size.
  const auto step_size = number_from("SLURM_STEP_NUM_TASKS");
  const bool in_step = step_size || environment_value("SLURM_STEP_ID");
  if (in_step && !in_special_slurm_step() && number_from("SLURM_PROCID")) {
    place.rank = number_from("SLURM_PROCID");
    place.world_size = step_size ? step_size : number_from("SLURM_NTASKS");
  }
  return place;
}

}  // namespace warpsight
