#include "views/devices.hpp"

namespace warpsight::views {

using namespace render;

namespace {

template <class Value>
std::optional<std::string> name_of(const std::optional<Value>& value) {
  return value ? std::optional(std::string(to_string(*value))) : std::nullopt;
}

template <class Memory>
void describe_memory(Document& out, std::string_view key, const std::optional<Memory>& given) {
  out.object(key, given, [&](const Memory& memory) {
    out.field("total", memory.total);
    out.field("free", memory.free);
    out.field("used", memory.used);
    if constexpr (requires { memory.reserved; }) out.field("reserved", memory.reserved);
  });
}

void describe_identity(Document& out, const device::GpuState& gpu) {
  out.field("index", gpu.index);
  out.field("name", gpu.name);
  out.field("uuid", gpu.uuid);
  out.field("serial", gpu.serial);
  out.field("architecture", name_of(gpu.architecture));
  out.field("cuda_compute_capability",
            gpu.capability
                ? std::optional(std::vector{gpu.capability->major, gpu.capability->minor})
                : std::nullopt);
  out.field("cpu_affinity", gpu.cpu_affinity);
  out.object("pci_info", gpu.pci, [&](const PciInfo& pci) {
    out.field("bus_id", pci.bus_id);
    out.field("domain", pci.domain);
    out.field("bus", pci.bus);
    out.field("device", pci.device);
    out.field("vendor_id", pci.vendor_id);
    out.field("device_id", pci.device_id);
    out.field("subsystem_id", pci.subsystem_id);
  });
  describe_memory(out, "memory_info", gpu.memory);
  describe_memory(out, "bar1_memory_info", gpu.bar1);
  out.object("utilization", gpu.utilization, [&](const Utilization& use) {
    out.field("gpu", use.gpu);
    out.field("memory", use.memory);
  });
  out.field("temperature_celsius", gpu.temperature);
  out.field("power_watts", gpu.power);
  out.field("power_limit_watts", gpu.power_limit);
  out.field("error", gpu.error);
}

void describe_health(Document& out, const device::GpuState& gpu) {
  out.object("activity", gpu.activity, [&](const Activity& activity) {
    out.field("sm", activity.sm);
    out.field("tensor", activity.tensor);
    out.field("dram", activity.dram);
  });
  out.object("clocks", [&] {
    out.field("sm_mhz", gpu.clocks.sm_mhz);
    out.field("max_sm_mhz", gpu.clocks.max_sm_mhz);
    out.field("memory_mhz", gpu.clocks.memory_mhz);
    out.field("max_memory_mhz", gpu.clocks.max_memory_mhz);
  });
  std::optional<std::vector<std::string_view>> limits;
  if (gpu.clock_limits) {
    limits.emplace();
    for (const ClockLimit limit : *gpu.clock_limits) limits->push_back(to_string(limit));
  }
  out.field("clock_limits", limits);
  out.field("energy_joules", gpu.energy);
  out.field("fan_percents", gpu.fans);
  out.object("ecc", gpu.ecc, [&](const EccInfo& ecc) {
    out.field("enabled", ecc.enabled);
    out.field("corrected", ecc.corrected);
    out.field("uncorrected", ecc.uncorrected);
  });
  out.object("remapped_rows", gpu.remapped_rows, [&](const RemappedRows& rows) {
    out.field("correctable", rows.correctable);
    out.field("uncorrectable", rows.uncorrectable);
    out.field("pending", rows.pending);
    out.field("failed", rows.failed);
  });
}

void describe_neighbours(Document& out, const device::GpuState& gpu) {
  out.object("pcie_link", [&] {
    out.field("generation", gpu.pcie.generation);
    out.field("max_generation", gpu.pcie.max_generation);
    out.field("width", gpu.pcie.width);
    out.field("max_width", gpu.pcie.max_width);
  });
  out.list("nvlinks", gpu.nvlinks, [&](const NvLink& link) {
    out.field("link", link.link);
    out.field("active", link.active);
    out.field("to_switch", link.to_switch);
    out.field("remote_bus_id", link.remote_bus_id);
  });
  out.field("numa_node", gpu.numa_node);
  out.list("mig_instances", gpu.mig_instances, [&](const MigInstance& instance) {
    out.field("gpu_instance_id", instance.gpu_instance_id);
    out.field("compute_instance_id", instance.compute_instance_id);
    out.field("uuid", instance.uuid);
    out.field("name", instance.name);
    describe_memory(out, "memory_info", instance.memory_info);
  });
  out.list("processes", gpu.processes, [&](const ProcessInfo& process) {
    out.field("pid", process.pid);
    out.field("name", process.name);
    out.field("used_memory", process.used_memory);
    out.field("gpu_instance_id", process.gpu_instance_id);
    out.field("compute", process.compute);
    out.field("graphics", process.graphics);
  });
}

}  // namespace

void describe_devices(const device::Survey& survey, Document& document) {
  document.field("driver_version", survey.driver.version);
  document.field("cuda_version", name_of(survey.driver.cuda_version));
  document.list("devices", survey.gpus, [&](const device::GpuState& gpu) {
    describe_identity(document, gpu);
    if (survey.depth != device::Depth::details) return;
    describe_health(document, gpu);
    describe_neighbours(document, gpu);
  });
  if (!survey.topology) return;
  document.list("topology", survey.topology, [&](const device::Connection& connection) {
    document.field("from", connection.from);
    document.field("to", connection.to);
    document.field("pcie_path", name_of(connection.link.pcie_path));
    document.field("nvlinks", connection.link.nvlinks);
    document.field("peer_access", connection.link.peer_access);
  });
}

}  // namespace warpsight::views
