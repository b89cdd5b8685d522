#include "live/gpu_metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace warpsight::live {
namespace {

void add_health(const GpuReading& gpu, const std::string& labels, PrometheusText& out) {
  out.add("gpu_xid_errors_total", "Xid errors since serve began.", labels, gpu.xid_count);
  out.add("gpu_last_xid", "The number of the latest Xid error.", labels, gpu.last_xid);
  if (gpu.ecc) {
    const char* help = "ECC errors since the driver was loaded.";
    out.add("gpu_ecc_errors_total", help, labels + R"(,kind="corrected")", gpu.ecc->corrected);
    out.add("gpu_ecc_errors_total", help, labels + R"(,kind="uncorrected")", gpu.ecc->uncorrected);
  }
  if (const auto& rows = gpu.remapped_rows) {
    const char* help = "Memory rows that were remapped.";
    out.add("gpu_remapped_rows", help, labels + R"(,kind="correctable")", rows->correctable);
    out.add("gpu_remapped_rows", help, labels + R"(,kind="uncorrectable")", rows->uncorrectable);
    out.add("gpu_remapping_pending", "Whether a remapping waits for a reset.", labels,
            rows->pending);
    out.add("gpu_remapping_failed", "Whether a remapping has failed.", labels, rows->failed);
  }
  if (!gpu.clock_limits) return;
  for (int number = 0; number <= static_cast<int>(ClockLimit::reliability); ++number) {
    const auto limit = static_cast<ClockLimit>(number);
    out.add("gpu_clock_limited", "Whether this reason holds the clocks below their maximum.",
            labels + "," + label("reason", to_string(limit)),
            std::count(gpu.clock_limits->begin(), gpu.clock_limits->end(), limit));
  }
}

void add_traffic(const device::Traffic& traffic, const std::string& labels, PrometheusText& out) {
  const std::string sent = labels + R"(,direction="sent")";
  const std::string received = labels + R"(,direction="received")";
  out.add("gpu_pcie_bytes_per_second", "Traffic on its PCIe link.", sent, traffic.pcie_sent);
  out.add("gpu_pcie_bytes_per_second", "Traffic on its PCIe link.", received,
          traffic.pcie_received);
  out.add("gpu_nvlink_bytes_total", "Data over all its NVLinks.", sent, traffic.nvlink_sent);
  out.add("gpu_nvlink_bytes_total", "Data over all its NVLinks.", received,
          traffic.nvlink_received);
  out.add("gpu_pcie_replays_total", "PCIe packets that were sent again.", labels,
          traffic.pcie_replays);
}

std::string instance_label(std::optional<unsigned> id) {
  return id ? fmt::format(",mig_instance=\"{}\"", *id) : "";
}

void add_mig_instances(const GpuReading& gpu, const std::string& labels, PrometheusText& out) {
  // The compute instances of one GPU instance share its memory.
  std::set<std::optional<unsigned>> seen;
  for (const MigInstance& instance : gpu.mig_instances.value_or(std::vector<MigInstance>())) {
    const std::string own = labels + instance_label(instance.gpu_instance_id);
    out.add("mig_info", "A MIG instance's identity.",
            join({own, label("mig_uuid", instance.uuid.value_or("")),
                  label("name", instance.name.value_or(""))},
                 ","),
            1);
    if (!instance.memory_info || !seen.insert(instance.gpu_instance_id).second) continue;
    out.add("mig_memory_total_bytes", "The size of its memory.", own, instance.memory_info->total);
    out.add("mig_memory_used_bytes", "Its memory in use.", own, instance.memory_info->used);
  }
}

// With no pid, a job's processes are summed, and its restarts make no new series.
void add_processes(const GpuReading& gpu, const std::string& labels, PrometheusText& out) {
  for (const ProcessInfo& process : gpu.processes.value_or(std::vector<ProcessInfo>())) {
    const auto use = gpu.uses.find(process.pid);
    const bool is_known = use != gpu.uses.end();
    const std::string own = labels + instance_label(process.gpu_instance_id) +
                            (is_known ? owner_labels(use->second.labels) : "");
    out.add("process_memory_bytes", "The GPU memory of a job, recorded or not.", own,
            process.used_memory);
    out.add("process_gpu_ratio", "The part of the time in which its kernels ran.", own,
            gpu.share_of(process.pid));
    if (is_known)
      out.add("process_cpu_cores", "The cores that it keeps busy.", own, use->second.cpu);
  }
}

}  // namespace

std::string owner_labels(const JobLabels& labels) {
  std::string text;
  for (const char* name :
       {"user", "command", "account", "slurm_job", "pod", "pod_uid", "namespace"}) {
    if (const auto value = label_of(labels, name)) text += "," + label(name, *value);
  }
  return text;
}

void add_gpu(const GpuReading& gpu, const Latest& latest, PrometheusText& out) {
  const std::string labels =
      fmt::format("gpu=\"{}\"{}", gpu.index, gpu.uuid ? "," + label("uuid", *gpu.uuid) : "");
  const auto add = [&](const char* name, const char* help, std::optional<double> value) {
    out.add(name, help, labels, value);
  };
  add("gpu_sample_age_seconds", "How old this GPU's readings are.",
      seconds_in(Clock::now() - gpu.time));
  if (!gpu.answered) return;
  add("gpu_up", "Whether the GPU answered.", !gpu.error);
  if (gpu.name) {
    out.add(
        "gpu_info", "The GPU's identity.",
        join({labels, label("name", *gpu.name), label("pci_bus_id", gpu.pci ? gpu.pci->bus_id : ""),
              label("driver_version", latest.driver_version.value_or(""))},
             ","),
        1);
  }
  if (gpu.utilization) {
    add("gpu_utilization_ratio", "The part of the time in which any kernel ran.",
        gpu.utilization->gpu / 100.0);
    add("gpu_memory_utilization_ratio", "The part of the time in which memory was accessed.",
        gpu.utilization->memory / 100.0);
  }
  if (gpu.activity) {
    add("gpu_sm_activity_ratio", "How busy the multiprocessors were.",
        scaled(gpu.activity->sm, 1, 100));
    add("gpu_tensor_activity_ratio", "How busy the tensor cores were.",
        scaled(gpu.activity->tensor, 1, 100));
    add("gpu_dram_activity_ratio", "The part of the memory bandwidth in use.",
        scaled(gpu.activity->dram, 1, 100));
  }
  if (gpu.memory) {
    add("gpu_memory_total_bytes", "The size of its memory.", gpu.memory->total);
    add("gpu_memory_used_bytes", "Memory in use.", gpu.memory->used);
    add("gpu_memory_free_bytes", "Free memory.", gpu.memory->free);
    add("gpu_memory_reserved_bytes", "Memory that the driver keeps.", gpu.memory->reserved);
  }
  add("gpu_power_watts", "Power draw.", gpu.power);
  add("gpu_power_limit_watts", "The enforced power limit.", gpu.power_limit);
  add("gpu_energy_joules_total", "Energy since the driver was loaded.", gpu.energy);
  add("gpu_temperature_celsius", "The temperature of the die.", gpu.temperature);
  add("gpu_sm_clock_hertz", "The multiprocessors' clock.", scaled(gpu.clocks.sm_mhz, 1e6));
  add("gpu_memory_clock_hertz", "The memory's clock.", scaled(gpu.clocks.memory_mhz, 1e6));
  if (gpu.processes) add("gpu_processes", "Processes with a context on it.", gpu.processes->size());
  add("gpu_memory_temperature_celsius", "The temperature of its memory.", gpu.memory_temperature);
  add_traffic(gpu.traffic, labels, out);
  add_mig_instances(gpu, labels, out);
  add_processes(gpu, labels, out);
  add_health(gpu, labels, out);
}

}  // namespace warpsight::live
