#include "base/job.hpp"

#include <fmt/format.h>

#include <array>

#include "base/host.hpp"
#include "base/text.hpp"

namespace warpsight {
namespace {

std::optional<std::uint32_t> number_from(const char* variable) {
  return parse_integer<std::uint32_t>(environment_value(variable).value_or(""));
}

// The innermost launcher's, since one Slurm allocation can run many jobs.
std::string job_id() {
  // Without --rdzv-id, torchrun calls every job "none".
  const auto elastic = environment_value("TORCHELASTIC_RUN_ID");
  if (elastic && elastic != "none") return *elastic;
  for (const char* variable : {"OMPI_MCA_ess_base_jobid", "PMI_KVSNAME"}) {
    if (const auto id = environment_value(variable)) return *id;
  }
  const auto pmix = environment_value("PMIX_NAMESPACE");
  if (pmix && !pmix->starts_with("slurm.")) return *pmix;
  if (const auto slurm = environment_value("SLURM_JOB_ID")) {
    // MPICH's mpirun and torchrun give each host a step of its own, or none.
    const auto step = environment_value("SLURM_STEP_ID");
    return step && !elastic ? *slurm + "." + *step : *slurm;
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
  // Innermost first. sbatch sets SLURM_PROCID too, but only srun sets a step's size.
  constexpr auto launchers = std::to_array<std::pair<const char*, const char*>>(
      {{"RANK", "WORLD_SIZE"},
       {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}});
  for (const auto& [rank, size] : launchers) {
    if (!number_from(rank) || !number_from(size)) continue;
    place.rank = number_from(rank);
    place.world_size = number_from(size);
    return place;
  }
  if (environment_value("SLURM_STEP_ID") && number_from("SLURM_PROCID")) {
    place.rank = number_from("SLURM_PROCID");
    place.world_size = number_from("SLURM_NTASKS");
  }
  return place;
}

}  // namespace warpsight
