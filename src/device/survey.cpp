#include "device/survey.hpp"

#include <future>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace warpsight::device {
namespace {

void read_details(const Device& gpu, GpuState& state) {
  state.activity = gpu.measure_activity();
  state.clocks = gpu.clocks();
  state.clock_limits = gpu.clock_limits();
  state.energy = gpu.energy_joules();
  state.fans = gpu.fan_percents();
  state.ecc = gpu.ecc();
  state.remapped_rows = gpu.remapped_rows();
  state.pcie = gpu.pcie_link();
  state.nvlinks = gpu.nvlinks();
  state.numa_node = gpu.numa_node();
  state.mig_instances = gpu.mig_instances();
  state.processes = gpu.processes();
}

GpuState state_of(NvmlIndex index, Depth depth) try {
  const Device gpu(index);
  // It alone takes longer than all of the table's readings together.
  auto affinity = std::async(depth == Depth::table ? std::launch::deferred : std::launch::async,
                             [gpu] { return gpu.cpu_affinity(); });
  GpuState state{.index = index.value,
                 .name = gpu.name(),
                 .uuid = gpu.prefixed_uuid(),
                 .capability = gpu.cuda_compute_capability(),
                 .pci = gpu.pci_info(),
                 .memory = gpu.memory_info(),
                 .utilization = gpu.utilization(),
                 .temperature = gpu.temperature_celsius(),
                 .power = gpu.power_watts(),
                 .power_limit = gpu.power_limit_watts()};
  if (depth == Depth::table) return state;
  state.serial = gpu.serial();
  state.architecture = gpu.architecture();
  state.bar1 = gpu.bar1_memory_info();
  state.cpu_affinity = affinity.get();
  if (depth == Depth::details) read_details(gpu, state);
  return state;
} catch (const Error& error) {
  return {.index = index.value, .error = error.what()};
}

std::vector<Connection> connections_from(const std::vector<GpuState>& gpus) {
  std::vector<Connection> connections;
  const std::vector<Device> all = Device::get_all_devices();
  for (const GpuState& from : gpus) {
    for (const Device& to : all) {
      if (from.error || from.index == to.index().value) continue;
      Connection& connection = connections.emplace_back(Connection{from.index, to.index().value});
      try {
        connection.link = Device(NvmlIndex(from.index)).link_to(to);
      } catch (const Error&) {  // A GPU lost just now is ignored, and its links stay unknown.
      }
    }
  }
  return connections;
}

}  // namespace

Device find_device(std::string_view name) {
  const std::string text = lower_case(trim(name));
  if (const auto index = parse_integer<unsigned>(text)) return Device(NvmlIndex(*index));
  if (text.starts_with("cuda:")) {
    if (const auto ordinal = parse_integer<unsigned>(text.substr(5))) {
      return Device(CudaOrdinal(*ordinal));
    }
  } else if (text.find(':') != std::string::npos) {
    return Device(PciBusId(name));
  } else if (text.find('-', 1) != std::string::npos) {
    return Device(Uuid(name));
  }
  fail(ErrorKind::bad_input, "'{}' names no GPU. Give an index, a UUID, a PCI bus id or cuda:N.",
       name);
}

Survey survey(const std::optional<Device>& only, Depth depth, bool with_topology) {
  Survey result{depth, driver_info()};
  // Some readings take tens of milliseconds, so the GPUs are read side by side.
  std::vector<std::future<GpuState>> states;
  for (unsigned index = 0, end = Device::count(); index < end; ++index) {
    if (only && only->index().value != index) continue;
    states.push_back(std::async(std::launch::async, state_of, NvmlIndex(index), depth));
  }
  for (auto& state : states) result.gpus.push_back(state.get());
  if (with_topology) result.topology = connections_from(result.gpus);
  return result;
}

}  // namespace warpsight::device
