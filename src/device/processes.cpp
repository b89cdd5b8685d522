// Who shares a GPU: its processes and its MIG instances.
#include <filesystem>
#include <fstream>
#include <map>

#include "device/asking.hpp"

namespace warpsight {

using device::Asking;
using device::nvml;

namespace {

// Elsewhere NVML may give the host's pids, which can be those of unrelated local processes.
bool in_host_pid_namespace() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

std::optional<std::string> process_name(std::uint32_t pid) {
  std::string name;
  std::ifstream file("/proc/" + std::to_string(pid) + "/comm");
  if (!in_host_pid_namespace() || !std::getline(file, name)) return std::nullopt;
  return name;
}

template <class Function>
std::optional<std::vector<nvmlProcessInfo_v2_t>> list_processes(const Asking& ask,
                                                                const Function& function) {
  // The list can grow between one call and the next.
  for (unsigned room = 64; room <= 1U << 20U; room *= 8) {
    std::vector<nvmlProcessInfo_v2_t> processes(room);
    unsigned count = room;
    if (ask.answers(function, &count, processes.data())) {
      processes.resize(count);
      return processes;
    }
    if (count <= room) break;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<ProcessInfo>> Device::processes() const {
  std::map<std::pair<unsigned, unsigned>, ProcessInfo> by_pid_and_instance;
  const auto add = [&](const auto& function, bool ProcessInfo::* role) {
    const auto listed = list_processes(Asking(*this), function);
    if (!listed) return false;
    for (const nvmlProcessInfo_v2_t& entry : *listed) {
      ProcessInfo& process = by_pid_and_instance[{entry.pid, entry.gpuInstanceId}];
      process.pid = entry.pid;
      process.name = process_name(entry.pid);
      process.*role = true;
      if (entry.usedGpuMemory != ~0ULL) process.used_memory = entry.usedGpuMemory;
      if (entry.gpuInstanceId != ~0U) process.gpu_instance_id = entry.gpuInstanceId;
    }
    return true;
  };
  if (!add(nvml().compute_processes, &ProcessInfo::compute)) return std::nullopt;
  add(nvml().mps_processes, &ProcessInfo::compute);
  add(nvml().graphics_processes, &ProcessInfo::graphics);
  std::vector<ProcessInfo> processes;
  processes.reserve(by_pid_and_instance.size());
  for (auto& [key, process] : by_pid_and_instance) processes.push_back(std::move(process));
  return processes;
}

std::optional<std::vector<MigInstance>> Device::mig_instances() const {
  const Asking ask(*this);
  unsigned mode = 0;
  unsigned after_reset = 0;
  if (!ask.answers(nvml().mig_mode, &mode, &after_reset) || mode != NVML_DEVICE_MIG_ENABLE) {
    return std::nullopt;
  }
  std::vector<MigInstance> instances;
  for (unsigned slot = 0, end = ask.value<unsigned>(nvml().mig_slots).value_or(0); slot < end;
       ++slot) {
    const auto handle = ask.value<nvmlDevice_t>(nvml().mig_handle, slot);
    if (!handle) continue;
    const Asking instance(*this, *handle);
    instances.push_back({instance.value<unsigned>(nvml().gpu_instance_id),
                         instance.value<unsigned>(nvml().compute_instance_id),
                         instance.text(nvml().uuid), instance.text(nvml().name),
                         instance.memory()});
  }
  return instances;
}

}  // namespace warpsight
