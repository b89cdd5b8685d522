// How a GPU is connected: to the bus, to CPUs and to other GPUs.
#include <algorithm>
#include <climits>

#include "device/asking.hpp"

namespace warpsight {

using device::Asking;
using device::nvml;

namespace {

constexpr unsigned max_nvlinks = 36;       // Rubin's. CUDA 13.0's header stops at 18.
constexpr unsigned max_cpus = 8192;        // Linux's own limit.
constexpr unsigned max_numa_nodes = 1024;  // Likewise.

// Asks for a set that NVML gives as a bit mask.
template <unsigned limit, class Function, class... Scope>
std::optional<std::vector<unsigned>> members_of(const Device& gpu, const Function& function,
                                                Scope... scope) {
  constexpr unsigned word_bits = CHAR_BIT * sizeof(unsigned long);
  std::array<unsigned long, limit / word_bits> words{};
  if (!Asking(gpu).answers(function, unsigned{words.size()}, words.data(), scope...)) {
    return std::nullopt;
  }
  std::vector<unsigned> members;
  for (unsigned bit = 0; bit < limit; ++bit) {
    if (((words[bit / word_bits] >> (bit % word_bits)) & 1U) != 0) members.push_back(bit);
  }
  return members;
}

std::optional<PciePath> path_of(nvmlGpuTopologyLevel_t level) {
  constexpr auto paths = std::to_array<std::pair<nvmlGpuTopologyLevel_t, PciePath>>({
      {NVML_TOPOLOGY_INTERNAL, PciePath::same_board},
      {NVML_TOPOLOGY_SINGLE, PciePath::one_switch},
      {NVML_TOPOLOGY_MULTIPLE, PciePath::several_switches},
      {NVML_TOPOLOGY_HOSTBRIDGE, PciePath::host_bridge},
      {NVML_TOPOLOGY_NODE, PciePath::numa_node},
      {NVML_TOPOLOGY_SYSTEM, PciePath::system},
  });
  for (const auto& [known, path] : paths) {
    if (known == level) return path;
  }
  return std::nullopt;
}

std::optional<bool> peer_can(const Device& gpu, const Device& other,
                             nvmlGpuP2PCapsIndex_t ability) {
  const auto status =
      Asking(gpu).value<nvmlGpuP2PStatus_t>(nvml().peer_status, Asking(other).handle(), ability);
  if (!status || *status == NVML_P2P_STATUS_UNKNOWN) return std::nullopt;
  return *status == NVML_P2P_STATUS_OK;
}

std::optional<unsigned> nvlinks_between(const Device& gpu, const Device& other) {
  const auto ours = gpu.nvlinks();
  const auto place = other.pci_info();
  if (!ours || !place) return std::nullopt;
  const auto to_switches = [](const std::vector<NvLink>& links) {
    return std::count_if(links.begin(), links.end(),
                         [](const NvLink& link) { return link.active && link.to_switch; });
  };
  auto count = std::count_if(ours->begin(), ours->end(), [&](const NvLink& link) {
    return link.active && link.remote_bus_id == place->bus_id;
  });
  // Two GPUs on switches may still be in different partitions of the fabric.
  if (to_switches(*ours) > 0 && peer_can(gpu, other, NVML_P2P_CAPS_INDEX_NVLINK) == true) {
    count +=
        std::min(to_switches(*ours), to_switches(other.nvlinks().value_or(std::vector<NvLink>())));
  }
  return static_cast<unsigned>(count);
}

}  // namespace

std::optional<PciInfo> Device::pci_info() const {
  const auto pci = Asking(*this).value<nvmlPciInfo_t>(nvml().pci);
  if (!pci) return std::nullopt;
  return PciInfo{pci->busId,
                 pci->domain,
                 pci->bus,
                 pci->device,
                 pci->pciDeviceId & 0xffffU,
                 pci->pciDeviceId >> 16U,
                 pci->pciSubSystemId};
}

PcieLink Device::pcie_link() const {
  const Asking ask(*this);
  return {ask.value<unsigned>(nvml().pcie_generation),
          ask.value<unsigned>(nvml().max_pcie_generation), ask.value<unsigned>(nvml().pcie_width),
          ask.value<unsigned>(nvml().max_pcie_width)};
}

std::optional<std::vector<NvLink>> Device::nvlinks() const {
  const Asking ask(*this);
  std::vector<NvLink> links;
  for (unsigned number = 0; number < max_nvlinks; ++number) {
    const auto state = ask.value<nvmlEnableState_t>(nvml().nvlink_state, number);
    if (!state) continue;
    NvLink& link = links.emplace_back(NvLink{number, *state == NVML_FEATURE_ENABLED});
    if (!link.active) continue;
    link.to_switch = ask.value<nvmlIntNvLinkDeviceType_t>(nvml().nvlink_remote_type, number) ==
                     NVML_NVLINK_DEVICE_TYPE_SWITCH;
    if (const auto remote = ask.value<nvmlPciInfo_t>(nvml().nvlink_remote_pci, number)) {
      link.remote_bus_id = remote->busId;
    }
  }
  return links.empty() ? std::nullopt : std::optional(links);
}

std::optional<std::vector<unsigned>> Device::cpu_affinity() const {
  return members_of<max_cpus>(*this, nvml().cpu_affinity);
}

// Not nvmlDeviceGetNumaNodeId, which is for GPUs whose own memory is a NUMA node.
std::optional<unsigned> Device::numa_node() const {
  const auto nodes = members_of<max_numa_nodes>(*this, nvml().memory_affinity,
                                                nvmlAffinityScope_t{NVML_AFFINITY_SCOPE_NODE});
  return nodes && nodes->size() == 1 ? std::optional(nodes->front()) : std::nullopt;
}

PeerLink Device::link_to(const Device& other) const {
  if (other == *this) return {};
  const auto level =
      Asking(*this).value<nvmlGpuTopologyLevel_t>(nvml().common_ancestor, Asking(other).handle());
  return {level ? path_of(*level) : std::nullopt, nvlinks_between(*this, other),
          peer_can(*this, other, NVML_P2P_CAPS_INDEX_READ)};
}

std::string_view to_string(PciePath path) {
  constexpr std::array names{"same_board",  "one_switch", "several_switches",
                             "host_bridge", "numa_node",  "system"};
  return names.at(static_cast<std::size_t>(path));
}

}  // namespace warpsight
